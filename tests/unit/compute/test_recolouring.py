"""Runs of point-wise steps become one pass, and change no bit."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, picture

import stoker
from stoker import fn, types

CHANNELS = np.float32([0.5, 1.25, -3])


def between(low, high, **more):
    return fn.random.uniform(range=[low, high], **more)


def as_bytes(images):
    return fn.cast(images, dtype=types.UINT8)


def scrambled(images):
    values = [n * 37 % 256 for n in range(256)]
    return fn.lookup_table(as_bytes(images), keys=range(256), values=values, dtype=types.UINT8)


STEPS = {
    "twist": lambda x: fn.color_twist(x, hue=between(-90, 90), contrast=between(0.3, 2)),
    "hsv to reals": lambda x: fn.hsv(x, saturation=between(0, 2), dtype=types.FLOAT),
    "brightness": lambda x: fn.brightness(x, brightness=between(0.2, 2.5)),
    "contrast to bytes": lambda x: fn.contrast(x, contrast=between(0, 3), dtype=types.UINT8),
    "to bgr": lambda x: fn.color_space_conversion(
        as_bytes(x), image_type=types.RGB, output_type=types.BGR
    ),
    "table": scrambled,
    "equalize": lambda x: fn.equalize(as_bytes(x)),
    "solarize": lambda x: (y := as_bytes(x)) ^ (y >= as_bytes(between(0, 255))) * np.uint8(255),
    "posterize": lambda x: as_bytes(x) & np.uint8(0xE0),
    "divide": lambda x: x / 7,
    "reciprocal": lambda x: 900 / (x + 0.5),
    "by channel": lambda x: (x - CHANNELS) / between(0.5, 2, shape=[3]),
    "reversed": lambda x: 200.5 - between(0.5, 1.5) * x,
    "square": lambda x: (y := x * 0.06) * y,
    "by column": lambda x: x + fn.cast(x[:1, :, :1], dtype=types.FLOAT),
    "to reals": lambda x: fn.cast(x, dtype=types.FLOAT),
    "to bytes": as_bytes,
    "flip": lambda x: fn.flip(x, vertical=fn.random.coin_flip()),
    "resize": lambda x: fn.resize(x, size=[21, 35]),
}
WRITES = {
    "none": lambda x: x,
    "normalise": lambda x: fn.crop_mirror_normalize(
        x, mean=[1, 2, 3], std=57, mirror=fn.random.coin_flip()
    ),
    "halves": lambda x: fn.crop_mirror_normalize(
        x, std=9, dtype=types.FLOAT16, output_layout="HWC"
    ),
    "crop": lambda x: fn.crop_mirror_normalize(x, crop=[5, 6], mean=9, dtype=types.INT8, mirror=1),
    "slice": lambda x: x[1:-1, 2:],
    "one channel": lambda x: x[:, :, 1:2],
    "pad": lambda x: fn.crop_mirror_normalize(x, mean=4, pad_output=True),
    "transpose": lambda x: fn.transpose(x, perm=[1, 0, 2]),
}
SIZES = (160, 170), (9, 7), (6, 1100), (40, 16), (33, 48), (20, 33)
IMAGES = [picture(*size, seed=n) for n, size in enumerate(SIZES)]

steps = st.sampled_from(sorted(STEPS))
conditionals = st.tuples(st.lists(steps, max_size=2), st.lists(steps, max_size=2))
nested = st.tuples(st.lists(steps | conditionals, max_size=2), st.lists(steps, max_size=1))


def applied(run, images):
    for step in run:
        if isinstance(step, str):
            images = STEPS[step](images)
        elif fn.random.coin_flip():
            images = as_bytes(applied(step[0], images))
        else:
            images = as_bytes(applied(step[1], images))
    return images


def pipeline_of(graph, **options):
    def definition():
        images = fn.external_source([IMAGES], layout="HWC")
        return graph(fn.gaussian_blur(images, window_size=3))  # which is not computed yet

    options |= {"enable_conditionals": True, "prefetch_queue_depth": 1}
    return stoker.pipeline_def(definition, batch_size=len(IMAGES), seed=3, **options)()


@settings(max_examples=250)
@given(st.lists(steps | steps | nested, max_size=5), st.sampled_from(sorted(WRITES)), st.booleans())
def test_a_run_equals_its_steps(run, write, has_second_reader):
    def graph(images):
        middle = applied(run[:2], images)
        return WRITES[write](applied(run[2:], middle)), middle if has_second_reader else images

    assert_same(*(pipeline_of(graph, rewrite=rewrite).run() for rewrite in (True, False)))


def sometimes(images):
    if fn.random.coin_flip():
        images = STEPS["twist"](images)
    return images


@pytest.mark.parametrize(
    ("run", "on_the_ramp"),
    [
        (["brightness", "contrast to bytes"], []),
        (["twist", "divide", "by channel", "reversed", "to bytes", "hsv to reals"], []),
        ([sometimes, "brightness", sometimes], []),
        (["twist", "table", "posterize", "brightness"], ["evaluate", "look_up", "mix_colours"]),
    ],
)
def test_a_run_and_its_write_pass_over_the_image_once(run, on_the_ramp):
    def graph(images):
        for step in run:
            images = STEPS.get(step, step)(images)
        return WRITES["normalise"](images)

    pipeline = pipeline_of(graph)
    pipeline.run()
    kernels = sorted(it.kernel for it in pipeline.stats().kernels if it.samples)
    assert kernels == [*on_the_ramp, "recolour", "smooth"]
