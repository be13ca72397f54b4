"""Image operations that give the pixels of Pillow or of torchvision."""
