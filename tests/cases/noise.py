from cases import EMPTY, fraction
from stoker import fn

CASES = {
    "grid_mask": (EMPTY, lambda x: fn.grid_mask(x, tile=6, angle=fraction(fn))),
    "jpeg_compression_distortion": (EMPTY, lambda x: fn.jpeg_compression_distortion(x)),
    "noise.gaussian": (EMPTY, lambda x: fn.noise.gaussian(x, stddev=9, mean=fraction(fn))),
    "noise.salt_and_pepper": (EMPTY, lambda x: fn.noise.salt_and_pepper(x, prob=fraction(fn))),
    "noise.shot": (EMPTY, lambda x: fn.noise.shot(x, factor=fraction(fn))),
}
