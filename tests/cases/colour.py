import numpy as np

from cases import EMPTY, fraction
from stoker import fn, types

CASES = {
    "brightness": (EMPTY, lambda x: fn.brightness(x, brightness=fraction(fn))),
    "brightness_contrast": (
        EMPTY,
        lambda x: fn.brightness_contrast(x, contrast=fraction(fn), dtype=types.FLOAT),
    ),
    "clahe": (EMPTY, lambda x: fn.clahe(x, tiles_x=3, tiles_y=2, clip_limit=2.0)),
    "color_space_conversion": (
        EMPTY,
        lambda x: fn.color_space_conversion(x, image_type=types.RGB, output_type=types.GRAY),
    ),
    "color_twist": (EMPTY, lambda x: fn.color_twist(x, hue=40, contrast=fraction(fn))),
    "contrast": (EMPTY, lambda x: fn.contrast(x, contrast=1.5, contrast_center=fraction(fn))),
    "debayer": (
        [np.ascontiguousarray(x[: len(x) & -2, : x.shape[1] & -2, 0]) for x in EMPTY],
        lambda x: fn.debayer(x, blue_position=fn.random.coin_flip(shape=[2])),
    ),
    "equalize": (EMPTY, lambda x: fn.equalize(x)),
    "hsv": (EMPTY, lambda x: fn.hsv(x, value=fraction(fn))),
    "hue": (EMPTY, lambda x: fn.hue(x, hue=fn.random.uniform(range=[-180, 180]))),
    "lookup_table": (EMPTY, lambda x: fn.lookup_table(x, keys=range(200), values=np.arange(200))),
    "saturation": (EMPTY, lambda x: fn.saturation(x, saturation=fraction(fn))),
}
