"""The image decoders, compared with DALI's."""

import numpy as np
import pytest
from image_files import EXAMPLES, PHOTO, as_array, exif
from scipy.stats import ks_2samp
from support import build, compare, encode, exact, floating, picture, run, samples, within_levels

import stoker

COLOURS = ["RGB", "BGR", "GRAY", "YCbCr", "ANY_DATA"]
TYPES = ["UINT8", "INT8", "UINT16", "INT16", "UINT32", "INT32", "FLOAT"]

DALI_REFUSES = ("gif", "avif", "jpeg-3x12", "jpeg-lossless", "jp2-2x", "webp-animated")
DALI_REFUSES += ("tiff-1x2", "tiff-1x4", "tiff-signed")
# It takes alpha for green, does not stretch odd depths to full range, or scrambles deep planes.
DALI_IS_WRONG = ("tiff-2x", "tiff-3x12", "jp2-3x12", "pnm-3x10", "tiff-planar-3x16")
WITHIN_A_LEVEL = ("jpeg-cmyk", "jpeg-ycck", "tiff-planar")
# ANY_DATA fails on these, and on a grey JPEG it crashes the process.
ONLY_IN_A_COLOUR_SPACE = ("jpeg-grey", "jpeg-cmyk", "jpeg-ycck", "png-2x", "bmp-4x8")

FILES = [
    encode(picture(50, 70), "PNG"),
    encode(picture(45, 30), "PNG", exif=exif(6)),
    encode(picture(64, 90), subsampling=0),
    encode(picture(75, 41), subsampling=0, exif=exif(7)),
]


def calling(operator, **arguments):
    """A graph of one operator, whose last inputs go to the arguments named in `per_sample`."""
    names = arguments.pop("per_sample", ())

    def graph(lib, *nodes):
        enums = arguments.keys() & {"dtype", "output_type", "image_type"}
        named = arguments | {name: getattr(lib.types, arguments[name]) for name in enums}
        function = getattr(lib.fn if operator.startswith("peek") else lib.fn.decoders, operator)
        split = len(nodes) - len(names)
        return function(*nodes[:split], **named, **dict(zip(names, nodes[split:], strict=True)))

    return graph


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("colours", COLOURS)
def test_jpeg_is_exact_in_every_colour_space_and_type(dali, colours, dtype):
    names = ["jpeg", "jpeg-progressive", "jpeg-rgb"] + ["jpeg-grey"] * (colours != "ANY_DATA")
    files = [EXAMPLES[name].file for name in names]
    compare(dali, calling("image", output_type=colours, dtype=dtype), files)


@pytest.mark.parametrize("dtype", ["UINT8", "UINT16", "FLOAT"])
@pytest.mark.parametrize("colours", COLOURS)
def test_every_kind_of_file(dali, colours, dtype):
    left_out = DALI_REFUSES + DALI_IS_WRONG + ONLY_IN_A_COLOUR_SPACE * (colours == "ANY_DATA")
    names = [name for name in EXAMPLES if not name.startswith(left_out)]
    graph = calling("image", output_type=colours, dtype=dtype)
    files = [EXAMPLES[name].file for name in names]
    level = {"UINT8": 1, "UINT16": 257, "FLOAT": 1.001 / 255}[dtype]
    for name, ours, theirs in zip(
        names, run(graph, files), run(graph, files, lib=dali), strict=True
    ):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), name
        tolerance = level if name.startswith(WITHIN_A_LEVEL) else 1e-6
        difference = float(np.abs(ours.astype(float) - theirs).max())
        assert difference <= tolerance, name


@pytest.mark.parametrize("dtype", ["UINT8", "UINT16", "FLOAT"])
@pytest.mark.parametrize("colours", ["RGB", "GRAY", "ANY_DATA"])
def test_real_files(dali, real_data, colours, dtype):
    # Of the lossless JPEGs, DALI reads only the 8-bit one, and only as one channel.
    left_out = "12bit.jpg" if colours != "RGB" else ".jpg"
    paths = [p for p in sorted((real_data / "formats").iterdir()) if not p.name.endswith(left_out)]
    files = [np.fromfile(path, np.uint8) for path in paths]
    graph = calling("image", output_type=colours, dtype=dtype)
    compare(dali, graph, files, tolerance=floating if dtype == "FLOAT" else exact)


def test_real_lossless_jpegs_agree_at_both_depths(real_data):
    files = [np.fromfile(path, np.uint8) for path in (real_data / "formats").glob("*bit.jpg")]
    within_levels(1, 0.5)(*run(calling("image"), files))


def test_real_photos(dali, real_data):
    paths = [path for path in sorted((real_data / "photos").rglob("*")) if path.is_file()]
    compare(dali, calling("image"), [np.fromfile(path, np.uint8) for path in paths[::3]])


@pytest.mark.parametrize("adjust", [True, False])
@pytest.mark.parametrize("operator", ["image", "peek_image_shape"])
def test_orientation(dali, operator, adjust):
    formats = ["JPEG", "PNG", "TIFF", "WEBP"]
    files = [encode(PHOTO, format, exif=exif(turn)) for format in formats for turn in range(1, 9)]
    compare(dali, calling(operator, adjust_orientation=adjust), files)


def test_damaged_jpeg_when_that_is_accepted(dali):
    file = bytes(encode(picture(64, 64)))
    damage = [bytes(range(10)), b"\xff\xc4", b"\xff\x55", b"\xff\xd3", b"\xff\xd9"]
    files = [as_array(file[:900] + patch + file[900 + len(patch) :]) for patch in damage]

    def graph(lib, encoded):
        return lib.fn.decoders.image(encoded, **{} if lib is dali else {"accept_damage": True})

    compare(dali, graph, files)


@pytest.mark.parametrize(
    "arguments",
    [{"image_type": colours} for colours in COLOURS]
    + [{"dtype": dtype} for dtype in ("INT32", "UINT32", "UINT64", "FLOAT", "FLOAT64")],
    ids=str,
)
def test_peek_image_shape(dali, arguments):
    files = [file for name, (file, *_) in EXAMPLES.items() if not name.startswith(DALI_REFUSES)]
    compare(dali, calling("peek_image_shape", **arguments), files)


WINDOWS = {
    "image": {"cache_size": 8, "cache_type": "threshold", "cache_threshold": 1}
    | {"cache_debug": True, "cache_batch_copy": False},
    "image_crop": {"crop": (11, 14)},
    "image_slice": {"start": (3, 4)},
    "image_random_crop": {"random_area": (1, 1), "random_aspect_ratio": (0.1, 10)},
}


@pytest.mark.parametrize("operator", WINDOWS)
def test_arguments_that_all_decoders_share(dali, operator):
    graph = calling(
        operator,
        **WINDOWS[operator],
        output_type="BGR",
        dtype="INT16",
        adjust_orientation=False,
        affine=False,
        bytes_per_sample_hint=100,
        device_memory_padding=1,
        device_memory_padding_jpeg2k=1,
        host_memory_padding=1,
        host_memory_padding_jpeg2k=1,
        hw_decoder_load=0.1,
        hybrid_huffman_threshold=1,
        jpeg_fancy_upsampling=True,
        preallocate_height_hint=1,
        preallocate_width_hint=1,
        preserve=True,
    )
    compare(dali, graph, FILES)


def test_use_fast_idct(dali):
    compare(dali, calling("image", use_fast_idct=True), FILES, tolerance=within_levels(6, 1.5))


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"crop": (11, 12)},
        {"crop": (0, 12), "crop_pos_x": 0.3},
        {"crop": (11, 12), "rounding": "truncate"},
        {"crop_h": 10.7, "crop_w": 9, "crop_pos_x": 1, "crop_pos_y": 0.15},
        {"crop_d": 2, "crop_h": 10, "crop_w": 9, "crop_pos_z": 0.2},
    ],
    ids=str,
)
def test_image_crop(dali, arguments):
    compare(dali, calling("image_crop", **arguments), FILES)


def test_image_crop_per_sample(dali):
    rng = np.random.default_rng(0)
    values = [*rng.uniform(1, 30, (2, len(FILES))), *rng.random((2, len(FILES)))]
    graph = calling("image_crop", per_sample=["crop_h", "crop_w", "crop_pos_x", "crop_pos_y"])
    compare(dali, graph, FILES, *([np.array(x, np.float32) for x in row] for row in values))


@pytest.mark.parametrize(
    "arguments",
    [
        {"start": 3},
        {"end": (9, 4)},
        {"rel_shape": (0.25, 0.5)},
        {"start": 3, "shape": 7, "axes": 0},
        {"start": (3, 4), "axes": (-2, -1)},
        {"rel_start": (0.1, 0.3), "axis_names": "HW"},
        {"rel_end": 0.5, "axis_names": "W"},
    ],
    ids=str,
)
def test_image_slice(dali, arguments):
    compare(dali, calling("image_slice", **arguments), FILES)


def coordinates(name, count, dtype=np.int32):
    """In steps that often land on half a pixel."""
    rng = np.random.default_rng(len(name))
    low, high = {"start": (0, 10), "end": (15, 25), "shape": (4, 15)}[name.removeprefix("rel_")]
    values = rng.integers(4 * low, 4 * high, (count, 2))
    return list((values / 100).astype(np.float32) if "rel" in name else (values / 4).astype(dtype))


@pytest.mark.parametrize("end", ["end", "rel_end", "shape", "rel_shape"])
@pytest.mark.parametrize("start", ["start", "rel_start"])
def test_image_slice_rounds_as_dali_does(dali, start, end):
    files = [encode(picture(25, 30), "BMP"), encode(picture(30, 25), "BMP")] * 150
    axes = [np.array(order, np.int32) for order in ([0, 1], [1, 0], [-1, 0])] * 100
    graph = calling("image_slice", per_sample=[start, end, "axes"])
    compare(dali, graph, files, coordinates(start, 300), coordinates(end, 300), axes)


@pytest.mark.parametrize(
    ("anchor", "shape", "dtype"),
    [
        ("rel_start", "rel_shape", np.float32),
        ("rel_start", "shape", np.float32),
        ("start", "rel_shape", np.float32),
        ("start", "shape", np.float32),
        ("start", "shape", np.int32),
        ("start", "shape", np.int64),
    ],
)
def test_image_slice_with_inputs(dali, anchor, shape, dtype):
    flags = {"normalized_anchor": "rel" in anchor, "normalized_shape": "rel" in shape}
    graph = calling("image_slice", **flags if dtype is np.float32 else {})
    files = [encode(picture(25, 30), "BMP")] * 300
    compare(dali, graph, files, coordinates(anchor, 300, dtype), coordinates(shape, 300, dtype))


@pytest.mark.parametrize(
    ("size", "arguments"),
    [
        ((60, 80), {}),
        ((12, 9), {}),
        ((20, 200), {}),
        (
            (90, 60),
            {"random_area": (0.1, 1), "random_aspect_ratio": (0.8, 1.25), "num_attempts": 100},
        ),
        ((60, 80), {"random_area": (0.5, 0.9), "num_attempts": 1}),
        ((60, 80), {"random_area": (0.2, 0.4), "random_aspect_ratio": (0.3, 2), "seed": 5}),
    ],
    ids=str,
)
def test_random_windows_have_dalis_distribution(dali, size, arguments):
    places = np.dstack([*np.indices(size), np.zeros(size)]).astype(np.uint8)
    graph, files = calling("image_random_crop", **arguments), [encode(places, "PPM")] * 1500

    def windows(lib):
        crops = samples(build(graph, files, lib=lib, prefetch_queue_depth=1).run()[0])
        top, left, height, width = np.array([(*c[0, 0, :2], *c.shape[:2]) for c in crops]).T
        return top, left, height, width, height * width, width / height

    for ours, theirs in zip(windows(stoker), windows(dali), strict=True):
        assert ks_2samp(ours, theirs, method="asymp").pvalue > 1e-4
