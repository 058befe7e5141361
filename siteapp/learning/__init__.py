"""Models, local training and metrics."""
