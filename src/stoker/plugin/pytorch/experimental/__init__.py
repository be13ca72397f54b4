"""The names that DALI keeps under `experimental`."""

from stoker.plugin.pytorch.experimental import proxy

__all__ = ["proxy"]
