"""Warping: each output pixel is sampled from the source, at a point that a mapping gives."""
