"""A short rule for each class of transform. Importing this fills the table."""

from stoker._features.transforms.rules import colour, containers, geometry, policies, timm, types

__all__ = ["colour", "containers", "geometry", "policies", "timm", "types"]
