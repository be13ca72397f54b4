"""The module in which DALI has the `pipeline_def` that takes `debug=True`."""

from stoker.pipeline._definition import pipeline_def

__all__ = ["pipeline_def"]
