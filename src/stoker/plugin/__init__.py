"""Adapters for deep-learning frameworks. Each imports its own framework and no other."""

from stoker._util.lazy import imported_on_use as _imported_on_use

__all__: list[str] = []
__getattr__ = _imported_on_use(
    __name__, "base_iterator", "jax", "numba", "paddle", "pytorch", "ray", "tf", "triton"
)
