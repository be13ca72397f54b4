"""Sampling at the points that a mapping gives."""
