"""A site's identity, its connection and its part in a study."""
