"""Affine matrices, and applying them to points."""
