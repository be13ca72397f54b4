"""For colours, filters and noise: neither the kernel, the device nor a crop changes a bit."""

import numpy as np
import pytest
from pixels import batch
from support import assert_same, build, plain_kernel

from stoker import fn, types
from stoker._engine import job
from stoker._plans.local import Local


def between(low, high, *shape, dtype=types.FLOAT):
    return fn.random.uniform(range=[low, high], shape=list(shape), dtype=dtype)


def converted(source, target):
    return lambda x: fn.color_space_conversion(x, image_type=source, output_type=target)


def filtered(*shape, **options):
    return lambda x: fn.filter(x, between(-0.1, 0.3, *shape), between(0, 99), **options)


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
    monkeypatch.setattr(job, "kernel", plain_kernel)
    assert_same(run(name), expected)


@each_graph
def test_the_devices_agree(gpu, name):
    assert_same(run(name, on_gpu=True), run(name))


def cropped(x, layout):
    """Each sample differently, near its edges and away from them, and sometimes to nothing."""
    starts = {name: between(0, 9, dtype=types.INT32) for name in "HW"} | {"F": 1, "D": 1}
    ends = {name: between(-9, 30, dtype=types.INT32) for name in "HW"}
    return x[tuple(slice(starts.get(name), ends.get(name)) for name in layout)]


@each_graph
@pytest.mark.parametrize("on_gpu", [False, True], ids=["cpu", "gpu"])
def test_a_crop_changes_nothing(gpu, name, on_gpu):
    for seed in range(3):
        expected = run(name, False, cropped, seed=seed, rewrite=False)
        assert_same(run(name, on_gpu, cropped, seed=seed), expected)


def test_a_crop_reaches_the_source_with_the_margin_that_a_filter_needs(monkeypatch):
    shapes, step = [], Local.step
    monkeypatch.setattr(
        Local, "step", lambda plan, *rest: shapes.append(plan.shapes[0]) or step(plan, *rest)
    )

    def graph(_, x):
        return fn.crop(fn.filter(fn.hue(x, hue=9), np.ones((3, 5), np.float32)), crop=[4, 6])

    build(graph, batch()[:1]).run()
    assert [shape.tolist() for shape in shapes[:2]] == [[6, 10, 3], [4, 6, 3]]
