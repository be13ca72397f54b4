"""The same function as `fn.experimental.numba_function`."""

import pkgutil

__all__ = ["numba_function"]

numba_function = pkgutil.resolve_name("stoker.fn:experimental.numba_function")
