"""Augmentations that combine samples of a batch, and their labels."""
