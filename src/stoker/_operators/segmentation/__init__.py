"""Masks and polygons."""
