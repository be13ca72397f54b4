"""Bounding boxes, and windows that are chosen to suit them."""
