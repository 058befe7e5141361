"""Builds the installers, and checks them."""
