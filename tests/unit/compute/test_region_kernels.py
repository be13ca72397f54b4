"""For colours, filters and noise: neither the kernel, the device nor a crop changes a bit."""

import numpy as np
import pytest
from pixels import batch
from support import assert_same, build, load_reference

from stoker import fn, types
from stoker._compute.pointwise.plan import RegionPlan
from stoker._engine import job


def between(low, high, *shape, dtype=types.FLOAT):
    return fn.random.uniform(range=[low, high], shape=list(shape), dtype=dtype)


def whole(low, high, *shape):
    return between(low, high, *shape, dtype=types.INT32)


def debayered(algorithm):
    return lambda x: fn.debayer(x, blue_position=whole(0, 1, 2), algorithm=algorithm)


def converted(source, target):
    return lambda x: fn.color_space_conversion(x, image_type=source, output_type=target)


def filtered(*shape, **options):
    return lambda x: fn.filter(x, between(-0.1, 0.3, *shape), between(0, 99), **options)


median, distorted = fn.experimental.median_blur, fn.jpeg_compression_distortion

# The layout, the type, the number of channels, and the operator.
GRAPHS = {
    "twist": ("HWC", "uint8", 3, lambda x: fn.color_twist(x, hue=between(-99, 99), contrast=1.4)),
    "twist reals": ("FHWC", "float32", 3, lambda x: fn.hue(x, hue=between(-99, 99))),
    "twist halves": ("DHWC", "int16", 3, lambda x: fn.hsv(x, hue=9, dtype=types.FLOAT16)),
    "brightness": ("FHWC", "uint8", 2, lambda x: fn.brightness(x, brightness=between(0, 2))),
    "contrast": ("DHWC", "int32", 1, lambda x: fn.contrast(x, contrast=between(0, 2))),
    "to grey": ("FDHWC", "uint8", 3, converted(types.BGR, types.GRAY)),
    "from grey": ("HWC", "uint8", 1, converted(types.GRAY, types.YCbCr)),
    "table": ("CHW", "uint8", 3, lambda x: fn.lookup_table(x, keys=range(99), values=range(99))),
    "wide table": ("HW", "int16", 1, lambda x: fn.lookup_table(x, keys=[3, 999], values=[1, 2])),
    **{
        f"equalize {layout} {channels}": (layout, "uint8", channels, fn.equalize)
        for layout, channels in [("HWC", 3), ("FHWC", 2), ("HWC", 4), ("FCHW", 3)]
    },
    **{
        f"filter {border}": ("HWC", "uint8", 3, filtered(4, 7, border=border, anchor=[0, 5]))
        for border in ("reflect_101", "reflect_1001", "clamp", "wrap", "constant")
    },
    "filter valid": ("FCHW", "float16", 2, filtered(2, 3, mode="valid", dtype=types.FLOAT)),
    "filter volumes": ("DHWC", "int8", 2, filtered(3, 2, 3, border="constant")),
    "blur": ("HWC", "uint8", 3, lambda x: fn.gaussian_blur(x, sigma=between(0.1, 3, 2))),
    "blur volumes": ("DHWC", "float32", 1, lambda x: fn.gaussian_blur(x, sigma=between(0.1, 1))),
    "blur words": ("CFDHW", "uint16", 2, lambda x: fn.gaussian_blur(x, window_size=[3, 1, 5])),
    "laplacian": ("FCHW", "int16", 2, lambda x: fn.laplacian(x, window_size=[3, 5], scale=0.1)),
    "median": ("HWC", "uint8", 3, fn.experimental.median_blur),
    "median reals": ("CHW", "float32", 2, lambda x: median(x - 99.5, window_size=[5, 3])),
    "median words": ("HW", "int16", 1, lambda x: median(x, window_size=[1, 9])),
    "erode": ("FHWC", "uint8", 2, lambda x: fn.experimental.erode(x, mask_size=[4, 2])),
    "dilate": ("HWC", "float16", 3, lambda x: fn.experimental.dilate(x, anchor=0, iterations=3)),
    **{
        f"gaussian {dtype}": ("DHWC", dtype, 3, lambda x: fn.noise.gaussian(x, stddev=20, mean=1))
        for dtype in ("uint8", "float32", "int32")
    },
    "shot": ("HWC", "uint8", 3, lambda x: fn.noise.shot(x, factor=between(1, 9))),
    **{
        f"salt {layout}": (layout, "int16", 3, lambda x: fn.noise.salt_and_pepper(x, prob=0.3))
        for layout in ("HWC", "FCHW", "HCW")
    },
    "grid": ("FHWC", "uint16", 3, lambda x: fn.grid_mask(x, tile=9, angle=between(-3, 3))),
    "jpeg": ("FHWC", "uint8", 3, lambda x: distorted(x[:, 1:], quality=whole(1, 100))),
    "jpeg even": ("HWC", "uint8", 3, lambda x: distorted(x[:, 1:], quality=100)),
    "clahe": ("FHWC", "uint8", 3, lambda x: fn.clahe(x, tiles_x=4, tiles_y=3, clip_limit=2)),
    "clahe by channel": (
        *("HWC", "uint8", 3),
        lambda x: fn.clahe(x, tiles_x=9, tiles_y=2, clip_limit=3, bins=32, luma_only=False),
    ),
    **{
        f"debayer {algorithm} {dtype}": ("FHWC", dtype, 1, debayered(algorithm))
        for algorithm in ("bilinear_ocv", "edgeaware_ocv", "vng_ocv", "gray_ocv", "default_npp")
        for dtype in ("uint8", "uint16")[: 1 if algorithm == "vng_ocv" else 2]
    },
}
each_graph = pytest.mark.parametrize("name", GRAPHS)


def run(name, on_gpu=False, finish=lambda x, layout: x, **options):
    layout, dtype, channels, operator = GRAPHS[name]

    def graph(_, x):
        return finish(operator(fn.cast(x.gpu() if on_gpu else x, dtype=wanted)), layout)

    # Through a conversion, so that the operator's source is computed only where it is read.
    wanted = getattr(types, "FLOAT" if dtype == "float32" else dtype.upper())
    data = batch(layout, dtype, channels, [(38, 54), (8, 70), (22, 6), (2, 4)])
    return build(graph, [x.astype(np.float64) for x in data], layout=layout, **options).run()


@each_graph
def test_vectors_give_what_the_plain_definition_does(name, monkeypatch):
    expected = run(name)
    monkeypatch.setattr(job, "load", load_reference)
    assert_same(run(name), expected)


@each_graph
def test_the_devices_agree(gpu, name):
    assert_same(run(name, on_gpu=True), run(name))


def cropped(x, layout):
    """Each sample differently, near its edges and away from them, and sometimes to nothing."""
    starts = {name: whole(0, 9) for name in "HW"} | {"F": 1, "D": 1}
    ends = {name: whole(-9, 30) for name in "HW"}
    return x[tuple(slice(starts.get(name), ends.get(name)) for name in layout)]


@each_graph
@pytest.mark.parametrize("on_gpu", [False, True], ids=["cpu", "gpu"])
def test_a_crop_changes_nothing(gpu, name, on_gpu):
    for seed in range(3):
        expected = run(name, False, cropped, seed=seed, rewrite=False)
        assert_same(run(name, on_gpu, cropped, seed=seed), expected)


def test_a_crop_reaches_the_source_with_the_margin_that_a_filter_needs(monkeypatch):
    shapes, step = [], RegionPlan.step
    monkeypatch.setattr(
        RegionPlan, "step", lambda plan, *rest: shapes.append(plan.shapes[0]) or step(plan, *rest)
    )

    def graph(_, x):
        return fn.crop(fn.filter(fn.hue(x, hue=9), np.ones((3, 5), np.float32)), crop=[4, 6])

    build(graph, batch()[:1]).run()
    assert [shape.tolist() for shape in shapes[:2]] == [[6, 10, 3], [4, 6, 3]]


HUGE = 3e38
EXTREMES = [
    lambda x: fn.color_twist(x, hue=HUGE, contrast=-HUGE, brightness=HUGE, saturation=HUGE),
    lambda x: fn.brightness_contrast(x, contrast=HUGE, brightness=HUGE, dtype=types.UINT8),
    lambda x: fn.gaussian_blur(x, sigma=[1e-40, HUGE], window_size=[3, 301]),
    lambda x: fn.laplacian(x, window_size=[63, 3], smoothing_size=1, scale=HUGE),
    lambda x: fn.filter(x, np.float32([[np.nan, 0], [np.inf, 1]]), np.nan, border="constant"),
    lambda x: fn.filter(x, np.zeros((9, 99), np.float32), anchor=0, border="wrap"),
    lambda x: median(x, window_size=[1, 127]),
    lambda x: fn.experimental.erode(x, iterations=200, border_mode="reflect"),
    lambda x: fn.noise.gaussian(x, mean=HUGE, stddev=HUGE),
    lambda x: fn.noise.shot(x, factor=1e-40),
    lambda x: fn.noise.shot(x, factor=-3),
    lambda x: fn.noise.salt_and_pepper(x, prob=1, salt_val=np.nan, pepper_val=-HUGE),
    lambda x: fn.grid_mask(x, tile=1, ratio=HUGE, angle=HUGE, shift_x=-HUGE),
    lambda x: fn.grid_mask(x, tile=2**63 - 1, ratio=-1),
    lambda x: fn.clahe(fn.cast(x, dtype=types.UINT8), tiles_x=256, tiles_y=5, clip_limit=np.inf),
    lambda x: fn.equalize(fn.cast(x, dtype=types.UINT8)),
    lambda x: distorted(fn.cast(x, dtype=types.UINT8), quality=-(2**63)),
]


@pytest.mark.parametrize("operator", EXTREMES)
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_extreme_arguments_values_and_shapes(operator, dtype, monkeypatch):
    data = batch("FHWC", dtype, sizes=[(3, 67), (1, 1), (0, 9), (4, 0), (2, 1)])
    data.append(data[0][:0])
    if dtype == "float32":
        data[0][0, 0, ::9] = np.nan, np.inf, -0.0
    expected = build(lambda _, x: operator(x), data, layout="FHWC").run()
    monkeypatch.setattr(job, "load", load_reference)
    assert_same(build(lambda _, x: operator(x), data, layout="FHWC").run(), expected)
