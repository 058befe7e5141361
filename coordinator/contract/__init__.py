"""What sites and the coordinator both speak."""
