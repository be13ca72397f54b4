"""Cropping, resizing, converting and arithmetic."""

from benchmarks.operators import Case

CASES = {
    "cast": Case(lambda lib, x: lib.fn.cast(x, dtype=lib.types.FLOAT)),
    "crop": Case(lambda lib, x: lib.fn.crop(x, crop=[320, 320])),
    "crop_mirror_normalize": Case(
        lambda lib, x: lib.fn.crop_mirror_normalize(x, mean=[1, 2, 3], std=[4, 5, 6], mirror=1)
    ),
    "expression": Case(lambda lib, x: x * 0.5 + 3),
    "flip": Case(lambda lib, x: lib.fn.flip(x)),
    "random_resized_crop": Case(lambda lib, x: lib.fn.random_resized_crop(x, size=224)),
    "resize": Case(lambda lib, x: lib.fn.resize(x, size=[224, 224])),
}
