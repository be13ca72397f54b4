"""Colour adjustments with the arithmetic of Pillow and of torchvision."""
