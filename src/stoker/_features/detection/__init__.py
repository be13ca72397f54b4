"""Boxes, points and masks: their readers and their operators."""
