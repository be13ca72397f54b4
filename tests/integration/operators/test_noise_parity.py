"""Noise against DALI's by distribution; masks and JPEG artefacts against its values."""

import numpy as np
import pytest
from pixels import batch, between
from scipy import stats
from support import compare, run

import stoker


@pytest.mark.parametrize(
    ("name", "level", "options"),
    [
        ("gaussian", np.uint8(240), {"mean": -3.0, "stddev": 20.0}),
        ("gaussian", np.float32(0.5), {"stddev": 0.1}),
        ("gaussian", np.int32(-5), {}),
        ("shot", np.uint8(200), {}),
        ("shot", np.int16(3000), {"factor": 7.5}),
        ("shot", np.float32(0.5), {"factor": 0.25}),
        ("salt_and_pepper", np.int8(3), {}),
        ("salt_and_pepper", np.float32(0.5), {"prob": 0.4, "salt_vs_pepper": 0.2}),
        ("salt_and_pepper", np.uint16(9), {"salt_val": 99, "pepper_val": 2, "per_channel": True}),
    ],
)
def test_distributions(dali, name, level, options):
    def graph(lib, x):
        return getattr(lib.fn.noise, name)(x, **options)

    images = [np.full(shape, level) for shape in [(200, 150, 3), (90, 301, 3)]]
    ours, theirs = (run(graph, images, lib=lib, layout="HWC") for lib in (stoker, dali))
    for mine, other in zip(ours, theirs, strict=True):
        assert (mine.shape, mine.dtype) == (other.shape, other.dtype)
        for measure in (lambda x: x[..., 0], lambda x: x[..., 0] * 1.0 - x[..., 1]):
            assert stats.ks_2samp(measure(mine).ravel(), measure(other).ravel()).pvalue > 1e-4
        assert mine.std() == pytest.approx(other.std(), rel=0.07)


@pytest.mark.parametrize(
    ("layout", "dtype"), [("HWC", "uint8"), ("HWC", "float32"), ("HW", "int16")]
)
def test_grid_mask(dali, layout, dtype):
    def graph(lib, x, tile, ratio, angle, shift):
        return (
            lib.fn.grid_mask(x, tile=10, ratio=0.3),
            lib.fn.grid_mask(x, tile=tile, ratio=ratio, angle=angle, shift_x=shift, shift_y=-2.5),
        )

    values = between(3, 20, dtype=np.int32), between(0, 1), between(-3, 3), between(-9, 9)
    images = batch(layout, dtype)
    compare(dali, graph, [np.atleast_3d(image) for image in images], *values)


@pytest.mark.parametrize("layout", ["HWC", "FHWC"])
@pytest.mark.parametrize("qualities", [[1, 20, 95, 100], [140, 50, -3, 77]])
def test_jpeg_distortion(dali, layout, qualities):
    def graph(lib, x, quality):
        return lib.fn.jpeg_compression_distortion(x, quality=quality)

    qualities = [np.array(quality, np.int32) for quality in qualities]
    compare(dali, graph, batch(layout), qualities, layout=layout)
