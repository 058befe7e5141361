"""Accuracy on public cohorts, as tables for docs/accuracy.md."""
