"""Dynamic mode with PyTorch."""

from stoker._util.lazy import imported_on_use as _imported_on_use

__all__: list[str] = []
__getattr__ = _imported_on_use(__name__, "nodes")
