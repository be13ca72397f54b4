"""resize, random_resized_crop, crop, crop_mirror_normalize, flip and cast against DALI."""

import itertools

import numpy as np
import pytest
from scipy.stats import ks_2samp
from support import compare, exact, floating, picture, pointwise, resampled, run, within_levels

import stoker

SIZES = [(30, 50), (47, 21), (16, 16), (64, 33)]
FILTERS = ["NN", "LINEAR", "CUBIC", "LANCZOS3", "TRIANGULAR", "GAUSSIAN"]
NUMERIC = [
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FLOAT16",
    "FLOAT",
    "FLOAT64",
    "BOOL",
]
HINTS = {"name": "op", "device": "cpu", "bytes_per_sample_hint": 100, "preserve": True}


class PerSample(list):
    """An argument that is fed by an external source."""


def floats(*rows):
    return PerSample(np.array(row, np.float32) for row in rows)


def ints(*rows):
    return PerSample(np.array(row, np.int32) for row in rows)


def batch(layout="HWC", dtype=np.uint8, channels=3):
    """Pictures in any layout, with two frames and five slices."""
    full = "FDHWC"
    samples = []
    for seed, (height, width) in enumerate(SIZES):
        sample = np.stack([picture(height, width, channels, 10 * seed + i) for i in range(10)])
        sample = sample.reshape(2, 5, height, width, channels)
        sample = sample[tuple(slice(None) if name in layout else 0 for name in full)]
        kept = [name for name in full if name in layout]
        samples.append(
            sample.transpose([kept.index(name) for name in layout]).astype(dtype, order="C")
        )
    return samples


def calling(operator, arguments):
    def graph(lib, images):
        def resolve(value):
            if isinstance(value, PerSample):
                return lib.fn.external_source([list(value)], cycle=True)
            return getattr(lib.types, value[1:]) if str(value).startswith(".") else value

        return getattr(lib.fn, operator)(images, **{k: resolve(v) for k, v in arguments.items()})

    return graph


def check(dali, operator, arguments, tolerance, layout="HWC", **options):
    compare(
        dali,
        calling(operator, arguments),
        batch(layout, **options),
        layout=layout,
        tolerance=tolerance,
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("name", FILTERS)
def test_resize_filters(dali, name, antialias, dtype):
    for size in ([9, 13], [70, 101], [16, 40], [15, 25], [-24, -30], [1, 1], [96, 7]):
        arguments = {"size": size, "interp_type": f".INTERP_{name}", "antialias": antialias}
        # The Gaussian ends abruptly, and a pixel exactly at its edge may count for only one side.
        tolerance = {"NN": exact, "GAUSSIAN": within_levels(2, 0.5)}.get(name, resampled)
        check(dali, "resize", arguments, tolerance, dtype=dtype)


RESIZES = [
    {"size": 12} | HINTS | {"minibatch_size": 2, "temp_buffer_hint": 1000},
    {"size": [10.5, 20.4]},
    {"size": [0, 20]},
    {"size": [0, 0]},
    {"size": floats([10, 20], [0, 9.5], [40, -7], [5, 0])},
    {"resize_x": 20.4},
    {"resize_x": -20.4, "subpixel_scale": False},
    {"resize_y": floats(10, 20, 30, -11), "resize_x": 9},
    {"resize_x": floats(10, 0, 30, 7), "resize_z": 4},
    {"resize_shorter": 17},
    {"resize_shorter": floats(17, -20, 0, 33), "subpixel_scale": False},
    {"resize_shorter": 40, "max_size": 50},
    {"resize_longer": floats(0.3, 40, 11, 90)},
    {"resize_longer": 40, "max_size": [30, 100]},
    {"resize_x": 20, "max_size": 10},
    {"size": [20, 40], "max_size": 30},
    *(
        {"size": size, "mode": mode}
        for size in ([20, 40], [0, 25], [-20, 10])
        for mode in ("default", "stretch", "not_larger", "not_smaller")
    ),
    {"resize_y": 20, "mode": "stretch", "max_size": 30},
    {"size": [10, 12], "roi_start": [2.5, 3], "roi_end": [14, 15.5]},
    {"size": [10, 12], "roi_start": [14, 3], "roi_end": [2, 15]},
    {"size": [10, 12], "roi_start": -6, "roi_end": 80},
    {"size": [10, 10], "roi_start": [5, 5], "roi_end": [5, 12]},
    {"resize_x": 10.3, "roi_start": [2, 15], "roi_end": [15, 2.5]},
    {
        "resize_shorter": 21,
        "roi_start": floats([0, 0], [0.2, 0.1], [0.5, 0.5], [0.1, 0.9]),
        "roi_end": floats([1, 1], [0.9, 0.7], [1, 0.75], [0.8, 0.2]),
        "roi_relative": True,
    },
    {"size": [20, 30], "min_filter": ".INTERP_CUBIC"},
    {"size": [20, 30], "mag_filter": ".INTERP_LANCZOS3"},
    {"size": [20, 30], "interp_type": ".INTERP_CUBIC", "mag_filter": ".INTERP_LINEAR"},
    {"size": [20, 31], "min_filter": ".INTERP_NN"},
    {"size": [23, 31], "mag_filter": ".INTERP_NN"},
    {"size": [20, 30], "dtype": ".FLOAT"},
    {"size": [20, 30], "save_attrs": True},
]


@pytest.mark.parametrize("arguments", RESIZES, ids=str)
def test_resize_arguments(dali, arguments):
    check(dali, "resize", arguments, resampled)


@pytest.mark.parametrize("argument", ["interp_type", "min_filter", "mag_filter"])
def test_a_filter_for_each_sample(dali, argument):
    """DALI takes these only as tensors of its enumeration, so it is asked one filter at a time."""
    ours = run(calling("resize", {"size": [21, 31], argument: ints(0, 1, 2, 3)}), batch())
    for index, name in enumerate(FILTERS[:4]):
        graph = calling("resize", {"size": [21, 31], argument: f".INTERP_{name}"})
        resampled(ours[index], run(graph, batch(), lib=dali)[index])


@pytest.mark.parametrize(
    "layout", ["CHW", "FHWC", "FCHW", "CFHW", "DHWC", "FDHWC", "CDHW", "FCDHW", "CFDHW"]
)
def test_resize_layouts(dali, layout):
    cases = [{"resize_x": 19}, {"resize_shorter": 7, "interp_type": ".INTERP_CUBIC"}]
    if "D" in layout:
        cases += [
            {"size": [3, 20, 9]},
            {"size": [7, 20, 9], "interp_type": ".INTERP_NN"},
            {"resize_z": -8, "resize_y": 12},
            {"size": 6, "roi_start": [1, 2, 3], "roi_end": [4, 15, 12]},
        ]
    for arguments in cases:
        check(dali, "resize", arguments, resampled, layout)


@pytest.mark.parametrize("channels", [1, 2, 4, 7])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint16, np.float32])
def test_resize_types_and_channels(dali, dtype, channels):
    arguments = {"size": [25, 19], "interp_type": ".INTERP_LANCZOS3"}
    check(dali, "resize", arguments, resampled, dtype=dtype, channels=channels)


@pytest.mark.parametrize(
    "arguments",
    [
        {"size": 11, "seed": 3, "minibatch_size": 3, "temp_buffer_hint": 9} | HINTS,
        {"size": [9, 70], "interp_type": ".INTERP_CUBIC", "dtype": ".FLOAT"},
        {"size": [9, 70], "min_filter": ".INTERP_LANCZOS3", "mag_filter": ".INTERP_CUBIC"},
        {"size": 9, "antialias": False},
    ],
    ids=str,
)
@pytest.mark.parametrize("layout", ["HWC", "CHW", "FHWC", "FCHW", "CFHW"])
def test_random_resized_crop_of_a_forced_window(dali, arguments, layout):
    whole = {"random_area": [1, 1], "random_aspect_ratio": [0.1, 10], "num_attempts": 1}
    check(dali, "random_resized_crop", arguments | whole, resampled, layout)


@pytest.mark.parametrize(
    ("shape", "arguments"),
    [
        ((60, 90), {}),
        ((60, 90), {"num_attempts": 1}),
        ((90, 60), {"num_attempts": 100, "random_area": [0.5, 0.9]}),
        ((60, 90), {"random_area": [0.1, 0.2], "random_aspect_ratio": [0.25, 4]}),
        ((10, 200), {}),
        ((60, 90), {"random_area": [0.8, 0.8], "num_attempts": 1}),
    ],
    ids=str,
)
def test_random_windows_have_the_same_distribution(dali, shape, arguments):
    coordinates = np.moveaxis(np.indices(shape, np.float32), 0, -1).copy() + 0.5
    graph = calling("random_resized_crop", {"size": 2, "antialias": False} | arguments)

    def windows(lib):
        found = np.array(run(graph, [coordinates] * 2000, lib=lib))
        extent = 2 * (found[:, 1, 1] - found[:, 0, 0])
        return np.rint(
            np.hstack([found[:, 0, 0] - extent / 4, extent, extent.prod(1, keepdims=True)])
        ).T

    for ours, theirs in zip(windows(stoker), windows(dali), strict=True):
        assert ks_2samp(ours, theirs, method="asymp").pvalue > 1e-3


WINDOWS = [
    {"crop": [10, 13]} | HINTS,
    {"crop": [10.7, 13.5], "rounding": "truncate"},
    {"crop": [0, 7]},
    {"crop_h": 5, "crop_w": floats(3, 4, 16, 0)},
    {"crop": floats([1, 1], [47, 21], [3, 9], [60, 2])},
    {"crop": [9, 9], "crop_pos_x": 0.0, "crop_pos_y": 1.0},
    {
        "crop": [11, 6],
        "crop_pos_x": floats(0.1, 0.3, 0.35, 0.9),
        "crop_pos_y": floats(0.5, 0.25, 0.7, 0.1),
    },
    {"crop": [35, 40], "out_of_bounds_policy": "pad"},
    {
        "crop": [35, 40],
        "out_of_bounds_policy": "constant",
        "fill_values": 9,
        "rounding": "truncate",
    },
    {"crop": [35, 40], "out_of_bounds_policy": "pad", "fill_values": [1, 2, 3], "crop_pos_x": 0.2},
    {"crop": [35, 40], "out_of_bounds_policy": "trim_to_shape"},
    {"crop": [8, 8], "dtype": ".FLOAT16"},
    {"crop": [8, 8], "dtype": ".FLOAT"},
]


@pytest.mark.parametrize("operator", ["crop", "crop_mirror_normalize"])
@pytest.mark.parametrize("arguments", WINDOWS, ids=str)
def test_crop_windows(dali, operator, arguments):
    check(dali, operator, arguments, exact)


def test_crop_positions_round_alike(dali):
    positions = floats(*np.linspace(0, 1, 101))
    ramps = [
        np.arange(width, dtype=np.int32).reshape(1, -1, 1) for width in [11, 21, 51, 101, 6] * 21
    ]
    for rounding in ("round", "truncate"):
        arguments = {"crop": [1, 1], "crop_pos_x": positions, "rounding": rounding}
        compare(dali, calling("crop", arguments), ramps[:101], layout="HWC")


@pytest.mark.parametrize("layout", ["CHW", "DHWC", "CDHW", "FHWC", "FCHW", "CFHW"])
def test_crop_layouts(dali, layout):
    cases = [
        {"crop": [7, 9]},
        {"crop": [40, 30], "out_of_bounds_policy": "pad", "fill_values": [4, 5, 6]},
    ]
    if layout != "CHW":
        cases += [
            {"crop": [1, 7, 9], "crop_pos_z": 0.8},
            {"crop_d": floats(1, 2, 1, 2), "crop_h": 3, "crop_w": 4},
        ]
    for arguments in cases:
        check(dali, "crop", arguments, exact, layout)
        normalizing = {
            "mean": [1, 2, 3],
            "std": 2,
            "mirror": ints(0, 1, 1, 0),
            "output_layout": ("C{}" if layout.endswith("C") else "{}C").format(
                layout.replace("C", "")
            ),
        }
        check(dali, "crop_mirror_normalize", arguments | normalizing, floating, layout)


NORMALIZATIONS = [
    {},
    {"mirror": 1, "output_layout": ""},
    {
        "mirror": ints(0, 1, 2, 0),
        "crop": [35, 40],
        "out_of_bounds_policy": "pad",
        "crop_pos_x": 0.0,
        "mean": 9,
    },
    {"mean": [120, 110, 100], "std": [50, 60, 70]},
    {"mean": 120, "std": [50, 60, 70], "output_layout": "HWC"},
    {"mean": floats([1, 2, 3], [4, 5, 6], [7, 8, 9], [0, 0, 0]), "std": floats(1, 2, 3, 4)},
    {"mean": 128, "std": 64, "scale": 100, "shift": 128, "dtype": ".UINT8"},
    {"mean": 128, "std": 64, "scale": -100, "dtype": ".INT8", "output_layout": "WHC"},
    {
        "mean": [120, 110, 100],
        "std": 58,
        "dtype": ".FLOAT16",
        "pad_output": True,
        "output_layout": "HWC",
    },
    {"pad_output": True, "fill_values": 7, "mean": 5},
    {"pad_output": True, "fill_values": 7, "crop": [40, 40], "out_of_bounds_policy": "pad"},
    {
        "pad_output": True,
        "fill_values": [1, 2, 3, 4],
        "crop": [40, 40],
        "out_of_bounds_policy": "pad",
    },
]


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32, np.float16, np.float32])
@pytest.mark.parametrize("arguments", NORMALIZATIONS, ids=str)
def test_normalization(dali, arguments, dtype):
    check(dali, "crop_mirror_normalize", arguments, pointwise, dtype=dtype)


@pytest.mark.parametrize("layout", ["HWC", "CHW", "FHWC", "FCHW", "DHWC", "CDHW", "FDHWC", "FCDHW"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.int64])
def test_flip(dali, layout, dtype):
    per_sample = {
        "horizontal": ints(0, 1, 0, 1),
        "vertical": ints(0, 0, 1, 1),
        "depthwise": ints(1, 0, 1, 0),
    }
    for arguments in (HINTS, {"horizontal": 0, "vertical": 1}, per_sample):
        check(dali, "flip", arguments, exact, layout, dtype=dtype)


@pytest.mark.parametrize("operator", ["resize", "crop", "flip"])
def test_data_without_a_layout(dali, operator):
    arguments = {"resize": {"resize_x": 9}, "crop": {"crop": [4, 5]}, "flip": {}}[operator]
    for layout in ("HWC", "DHWC"):
        compare(dali, calling(operator, arguments), batch(layout), tolerance=resampled)


@pytest.mark.parametrize(("source", "target"), list(itertools.product(NUMERIC, NUMERIC)))
def test_cast(dali, source, target):
    dtype = np.dtype(stoker.types.to_numpy_type(getattr(stoker.types, source)))
    values = np.array(
        [0, 0.4, 0.5, 1, 1.5, 2.5, 127, 128, 255.5, 256, 32768, 65504, 2.0**31, 2.0**40]
    )
    values = np.concatenate([values, -values])
    if dtype.kind != "b":
        limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        values = values[(values >= float(limits.min)) & (values <= float(limits.max))]
    compare(dali, calling("cast", {"dtype": f".{target}"} | HINTS), [values.astype(dtype)])
