"""Holds `functional`, where torchvision has it."""

from stoker.experimental.torchvision.v2 import functional

__all__ = ["functional"]
