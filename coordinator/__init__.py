"""What runs at the consortium lead's server."""
