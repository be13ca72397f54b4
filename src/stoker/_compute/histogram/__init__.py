"""Histogram equalisation."""
