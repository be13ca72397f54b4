"""Noise, masks and compression artefacts."""

from benchmarks.operators import Case, volumes

CASES = {
    "noise.gaussian": Case(lambda lib, x: lib.fn.noise.gaussian(x, stddev=10.0)),
    "noise.gaussian, volumes": Case(lambda lib, x: lib.fn.noise.gaussian(x), volumes, "DHWC"),
    "noise.salt_and_pepper": Case(lambda lib, x: lib.fn.noise.salt_and_pepper(x)),
    "noise.shot": Case(lambda lib, x: lib.fn.noise.shot(x)),
    "grid_mask": Case(lambda lib, x: lib.fn.grid_mask(x, tile=40, angle=0.3)),
    "jpeg_compression_distortion": Case(lambda lib, x: lib.fn.jpeg_compression_distortion(x)),
}
