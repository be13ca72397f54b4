"""The same class as `ops.experimental.NumbaFunction`."""

import pkgutil

__all__ = ["NumbaFunction"]

NumbaFunction = pkgutil.resolve_name("stoker.ops:experimental.NumbaFunction")
