"""Installs what was built somewhere clean, and uses it."""
