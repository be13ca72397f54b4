"""Colours and levels."""

import numpy as np

from benchmarks.operators import Case, reals


def _converted(source: str, target: str) -> Case:
    return Case(
        lambda lib, x: lib.fn.color_space_conversion(
            x, image_type=getattr(lib.types, source), output_type=getattr(lib.types, target)
        )
    )


def _table(dtype: str) -> Case:
    entries = {"keys": list(range(256)), "values": np.linspace(255, 0, 256).tolist()}
    return Case(lambda lib, x: lib.fn.lookup_table(x, dtype=getattr(lib.types, dtype), **entries))


CASES = {
    "brightness_contrast": Case(
        lambda lib, x: lib.fn.brightness_contrast(x, brightness=1.1, contrast=0.8)
    ),
    "brightness, float": Case(lambda lib, x: lib.fn.brightness(x, brightness=1.1), reals),
    "color_twist": Case(lambda lib, x: lib.fn.color_twist(x, hue=20.0, contrast=0.8)),
    "color_twist, float": Case(lambda lib, x: lib.fn.color_twist(x, hue=20.0), reals),
    "hsv": Case(lambda lib, x: lib.fn.hsv(x, hue=20.0, saturation=0.8)),
    "color_space_conversion, to BGR": _converted("RGB", "BGR"),
    "color_space_conversion, to GRAY": _converted("RGB", "GRAY"),
    "color_space_conversion, to YCbCr": _converted("RGB", "YCbCr"),
    "lookup_table": _table("UINT8"),
    "lookup_table, to float": _table("FLOAT"),
    "equalize": Case(lambda lib, x: lib.fn.equalize(x)),
}
