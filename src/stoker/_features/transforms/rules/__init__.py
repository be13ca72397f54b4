"""A short rule for each class of transform. Importing this fills the table."""

from stoker._features.transforms.rules import (
    albumentations_colour,
    albumentations_filters,
    albumentations_geometry,
    colour,
    containers,
    experimental,
    geometry,
    hugging_face,
    policies,
    recipes,
    timm,
    types,
)

__all__ = [
    "albumentations_colour",
    "albumentations_filters",
    "albumentations_geometry",
    "colour",
    "containers",
    "experimental",
    "geometry",
    "hugging_face",
    "policies",
    "recipes",
    "timm",
    "types",
]
