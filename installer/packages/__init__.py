"""Wraps a runtime for each system."""
