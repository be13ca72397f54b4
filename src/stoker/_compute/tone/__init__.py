"""Colour adjustments with the arithmetic of Pillow, torchvision and OpenCV."""
