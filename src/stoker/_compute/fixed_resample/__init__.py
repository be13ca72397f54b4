"""Resizing of bytes in fixed point, bit for bit as Pillow or PyTorch does it."""
