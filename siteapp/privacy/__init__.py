"""Noise, clipping, accounting, the ledger and the one door out."""
