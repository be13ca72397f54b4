"""The colour operators against DALI."""

from itertools import permutations

import numpy as np
import pytest
from pixels import batch, between, by_frame
from support import compare, exact, pointwise, within_levels

ARGUMENTS = {
    "brightness": {"brightness": (0.3, 1.8), "brightness_shift": (-0.2, 0.3)},
    "contrast": {"contrast": (0.2, 2), "contrast_center": (40, 200)},
    "brightness_contrast": {
        "brightness": (0.3, 1.8),
        "brightness_shift": (-0.2, 0.3),
        "contrast": (0.2, 2),
        "contrast_center": (40, 200),
    },
    "hsv": {"hue": (-400, 400), "saturation": (0, 2), "value": (0.5, 1.5)},
    "hue": {"hue": (-180, 180)},
    "saturation": {"saturation": (0, 2)},
    "color_twist": {
        "hue": (-90, 90),
        "saturation": (0, 2),
        "contrast": (0.2, 1.7),
        "brightness": (0.3, 1.8),
    },
}


@pytest.mark.parametrize("name", ARGUMENTS)
@pytest.mark.parametrize(
    ("layout", "source", "target"),
    [
        ("HWC", "uint8", None),
        ("HWC", "float32", None),
        ("FHWC", "int16", None),
        ("DHWC", "uint8", "FLOAT"),
        ("HWC", "int32", "FLOAT"),
        ("HWC", "float32", "INT16"),
    ],
)
def test_linear_maps(dali, name, layout, source, target):
    def graph(lib, images, *values):
        operator = getattr(lib.fn, name)
        dtype = {"dtype": getattr(lib.types, target)} if target else {}
        given = dict(zip(ARGUMENTS[name], values, strict=True))
        without_centre = {key: given[key] for key in given if key != "contrast_center"}
        return [operator(images, **dtype, **chosen) for chosen in (given, without_centre, {})]

    values = [between(*ends) for ends in ARGUMENTS[name].values()]
    compare(dali, graph, batch(layout, source), *values, layout=layout, tolerance=pointwise)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_linear_maps_by_frame(dali, name):
    def graph(lib, clips, *values):
        given = zip(ARGUMENTS[name], map(lib.fn.per_frame, values), strict=True)
        return getattr(lib.fn, name)(clips, **dict(given))

    clips = batch("FHWC")
    values = [by_frame(clips, *ends) for ends in ARGUMENTS[name].values()]
    compare(dali, graph, clips, *values, layout="FHWC", tolerance=pointwise)


@pytest.mark.parametrize(("source", "target"), [*permutations(["RGB", "BGR", "YCbCr", "GRAY"], 2)])
@pytest.mark.parametrize("layout", ["HWC", "FDHWC"])
def test_colour_spaces(dali, source, target, layout):
    def graph(lib, images):
        spaces = {"image_type": source, "output_type": target}
        spaces = {key: getattr(lib.types, name) for key, name in spaces.items()}
        return lib.fn.color_space_conversion(images, **spaces)

    images = batch(layout, channels=1 if source == "GRAY" else 3)
    compare(dali, graph, images, layout=layout, tolerance=pointwise)


@pytest.mark.parametrize("source", ["uint8", "int8", "uint16", "int32", "int64"])
@pytest.mark.parametrize("target", ["UINT8", "INT16", "FLOAT16", "FLOAT", "INT64"])
def test_lookup_table(dali, source, target):
    def graph(lib, images):
        keys = [*range(0, 120, 2), 4, 200, 65535]
        values = np.linspace(-20.25, 300, len(keys)).tolist()
        options = {"keys": keys, "values": values, "dtype": getattr(lib.types, target)}
        return [lib.fn.lookup_table(x, default_value=7.5, **options) for x in (images, images[0])]

    compare(dali, graph, batch("FHWC", source), layout="FHWC")


@pytest.mark.parametrize("layout", ["HW", "HWC", "CHW", "FHW", "FHWC", "FCHW"])
@pytest.mark.parametrize("channels", [1, 2, 3, 5])
def test_equalize(dali, layout, channels):
    images = [image // 3 + 20 for image in batch(layout, channels=channels)]
    images[2][:] = 9
    compare(dali, lambda lib, x: lib.fn.equalize(x), images, layout=layout)


@pytest.mark.parametrize(("channels", "luma_only"), [(1, True), (3, False), (3, True)])
@pytest.mark.parametrize(("tiles", "limit"), [((4, 3), 2.0), ((7, 4), 40.0), ((1, 1), 0.0)])
def test_clahe(dali, channels, luma_only, tiles, limit):
    def graph(lib, x):
        options = {"clip_limit": limit, "luma_only": luma_only, "bins": 256}
        return lib.fn.clahe(x, tiles_x=tiles[0], tiles_y=tiles[1], **options)

    images = batch(channels=channels, sizes=[(150, 203), (8, 70), (21, 5), (2, 3)])
    tolerance = within_levels(2, 0.2) if channels == 3 and luma_only else exact
    compare(dali, graph, images, tolerance=tolerance)


@pytest.mark.parametrize("algorithm", ["bilinear_ocv", "edgeaware_ocv", "gray_ocv", "vng_ocv"])
@pytest.mark.parametrize(
    ("layout", "dtype"), [("HW", "uint8"), ("FHWC", "uint16"), ("FHW", "uint8")]
)
def test_debayer(dali, algorithm, layout, dtype):
    def graph(lib, x, blue):
        blue = lib.fn.per_frame(blue) if layout == "FHW" else blue
        return lib.fn.debayer(x, blue_position=blue, algorithm=algorithm)

    dtype = "uint8" if algorithm == "vng_ocv" else dtype
    images = batch(layout, dtype, 1, [(38, 54), (8, 70), (22, 10), (16, 16)])
    images = [image * (np.iinfo(dtype).max // 255) for image in images]
    blue = list(np.int32([[0, 0], [0, 1], [1, 0], [1, 1]]))
    blue = by_frame(images, 0, 2, 2, dtype=np.int32) if layout == "FHW" else blue
    tolerance = exact if algorithm == "bilinear_ocv" else within_levels(1, 0.4)
    compare(dali, graph, images, blue, layout=layout, tolerance=tolerance)
