"""Dynamic mode with PyTorch."""

__all__: list[str] = []
