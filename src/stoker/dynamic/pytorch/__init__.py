"""Dynamic mode with PyTorch."""
