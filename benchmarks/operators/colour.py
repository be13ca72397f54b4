"""Colours and levels."""

import numpy as np

from benchmarks.operators import Case, images, reals


def _converted(source: str, target: str) -> Case:
    return Case(
        lambda lib, x: lib.fn.color_space_conversion(
            x, image_type=getattr(lib.types, source), output_type=getattr(lib.types, target)
        )
    )


def _table(dtype: str) -> Case:
    entries = {"keys": list(range(256)), "values": np.linspace(255, 0, 256).tolist()}
    return Case(lambda lib, x: lib.fn.lookup_table(x, dtype=getattr(lib.types, dtype), **entries))


def _clahe(channels: int, **options: bool) -> Case:
    tiles = {"tiles_x": 8, "tiles_y": 8, "clip_limit": 2.0}
    return Case(
        lambda lib, x: lib.fn.clahe(x, **tiles, **options), lambda: images("uint8", channels)
    )


def _debayer(algorithm: str, dtype: str = "uint8") -> Case:
    return Case(
        lambda lib, x: lib.fn.debayer(x, blue_position=[0, 1], algorithm=f"{algorithm}_ocv"),
        lambda: images(dtype, 1),
    )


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
    "clahe": _clahe(3),
    "clahe, by channel": _clahe(3, luma_only=False),
    "clahe, grey": _clahe(1),
    **{f"debayer, {name}": _debayer(name) for name in ("bilinear", "edgeaware", "vng", "gray")},
    "debayer, 16 bits": _debayer("bilinear", "uint16"),
}
