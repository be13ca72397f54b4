"""Marks the definition that a file offers for serving."""

from collections.abc import Callable
from typing import Any, TypeVar

Factory = TypeVar("Factory", bound=Callable[..., Any])


def autoserialize(dali_pipeline: Factory) -> Factory:
    """Goes above `@pipeline_def`, on the one definition in a file that is to be exported."""
    if not hasattr(dali_pipeline, "_is_pipeline_def"):
        raise TypeError("`autoserialize` goes above `@pipeline_def`")
    vars(dali_pipeline)["_is_served"] = True
    return dali_pipeline
