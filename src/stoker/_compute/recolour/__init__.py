"""Runs of point-wise steps on RGB images, in one pass."""
