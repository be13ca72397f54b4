"""Warps. DALI has `remap` and `jitter` only on a GPU."""

from typing import Any

from benchmarks.operators import Case, images, reals, volumes

_SHEAR = [1.0, 0.3, -50, 0, 1, 0]
_TILT = [1.0, 0.1, -20, 0.05, 1, -10, 0.0002, 0.0001, 1]


def _tilted(lib: Any, x: Any, **arguments: Any) -> Any:
    return lib.fn.experimental.warp_perspective(x, matrix=_TILT, **arguments)


def _turned(lib: Any, x: Any, **arguments: Any) -> Any:
    return lib.fn.rotate(x, angle=25, keep_size=True, **arguments)


CASES = {
    "rotate": Case(lambda lib, x: _turned(lib, x, fill_value=128)),
    "rotate, repeating edges": Case(lambda lib, x: lib.fn.rotate(x, angle=25)),
    "rotate, nearest": Case(lambda lib, x: _turned(lib, x, interp_type=lib.types.INTERP_NN)),
    "rotate, grey": Case(_turned, lambda: images("uint8", 1)),
    "rotate, float": Case(_turned, reals),
    "rotate, int16": Case(_turned, lambda: images("int16")),
    "rotate, volumes": Case(lambda lib, x: _turned(lib, x, axis=[1, 2, 3]), volumes, "DHWC"),
    "sphere": Case(lambda lib, x: lib.fn.sphere(x)),
    "warp_affine": Case(lambda lib, x: lib.fn.warp_affine(x, matrix=_SHEAR, fill_value=128)),
    "warp_perspective": Case(_tilted),
    "warp_perspective, nearest": Case(
        lambda lib, x: _tilted(lib, x, interp_type=lib.types.INTERP_NN)
    ),
    "warp_perspective, cubic": Case(
        lambda lib, x: _tilted(lib, x, interp_type=lib.types.INTERP_CUBIC)
    ),
    "warp_perspective, float": Case(_tilted, reals),
    "water": Case(lambda lib, x: lib.fn.water(x)),
}
