"""Noise against its distributions, and JPEG's artefacts against Pillow's."""

import numpy as np
import pytest
from pixels import batch
from scipy import stats
from support import build, encode, exact, reference, run, samples

from stoker import fn


def test_gaussian_noise_is_normal_out_into_its_tails_and_independent():
    def graph(_, x):
        return fn.noise.gaussian(x, mean=3, stddev=2)

    pipeline = build(graph, [np.ones(500_000, np.float32)] * 2)
    draws = (np.array([*samples(*pipeline.run()), *samples(*pipeline.run())]) - 4) / 2
    assert stats.kstest(draws.ravel(), "norm").pvalue > 0.001
    assert np.mean(np.abs(draws) > 3.5) == pytest.approx(2 * stats.norm.sf(3.5), rel=0.12)
    neighbours = [*draws[:, 2:], draws[0, 1:-1], draws[0, :-2]]
    assert np.abs(np.corrcoef(neighbours) - np.eye(6)).max() < 0.006


def test_wide_integers_keep_their_precision():
    [result] = run(lambda _, x: fn.noise.gaussian(x, mean=2, stddev=0), [np.int32([2**30 + 1])])
    assert result == 2**30 + 3


@pytest.mark.parametrize("mean", [0.05, 3, 23.5, 24.5, 900, 1e7, 1e13])
def test_shot_noise_is_poisson(mean):
    [result] = run(lambda _, x: fn.noise.shot(x, factor=0.5), [np.full(100_000, mean / 2)])
    edges = np.unique(np.floor(mean + np.sqrt(mean) * np.linspace(-3, 3, 13)).clip(0))
    below = (2 * result[:, None] <= edges).mean(axis=0)
    assert np.abs(below - stats.poisson.cdf(edges, mean)).max() < 0.006


def test_shot_noise_without_events():
    data = [np.float32([-5, 0, 0.3])]
    exact(run(lambda _, x: fn.noise.shot(x, factor=0), data), data)
    exact(run(lambda _, x: fn.noise.shot(x, factor=1), data)[0][:2], 0)


@pytest.mark.parametrize("layout", ["HWC", "CHW", "HCW", "FCHW"])
@pytest.mark.parametrize("per_channel", [False, True])
def test_salt_and_pepper(layout, per_channel):
    def graph(_, x):
        options = {"prob": 0.4, "salt_vs_pepper": 0.25, "salt_val": 300, "pepper_val": 2.5}
        return fn.noise.salt_and_pepper(x, per_channel=per_channel, **options)

    shape = [{"F": 2, "C": 3}.get(name, 150) for name in layout]
    [result] = run(graph, [np.full(shape, 9, np.uint8)], layout=layout)
    levels, counts = np.unique(result, return_counts=True)
    assert levels.tolist() == [3, 9, 255]
    assert counts / result.size == pytest.approx([0.3, 0.6, 0.1], abs=0.012)
    for axis, name in enumerate(layout):
        assert np.diff(result, axis=axis).any() == (per_channel or name != "C")


@pytest.mark.parametrize("layout", ["HW", "CHW", "FHWC"])
def test_every_plane_gets_the_same_grid(layout):
    def graph(_, x):
        return fn.grid_mask(x, tile=8, ratio=0.25, shift_x=1, shift_y=-3)

    data = batch(layout)
    for result, sample in zip(run(graph, data, layout=layout), data, strict=True):
        y, x = np.indices(sample.shape)[layout.index("H") :][:2]
        exact(result, np.where(((x - 1) % 8 < 2) & ((y + 3) % 8 < 2), 0, sample))


@pytest.mark.parametrize("quality", [3, 60, 100])
def test_jpeg_distortion_is_a_trip_through_a_file(quality):
    images = batch(sizes=[(37, 53), (16, 32), (18, 5), (1, 4), (9, 1)])
    results = run(lambda _, x: fn.jpeg_compression_distortion(x, quality=quality), images)
    for result, image in zip(results, images, strict=True):
        exact(result, reference(encode(image, quality=quality, subsampling=2)))


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.noise.gaussian(x, stddev=np.inf), "`stddev` must be finite, got inf"),
        (lambda x: fn.noise.shot(x > 0), "must be numbers"),
        (lambda x: fn.noise.salt_and_pepper(x, prob=np.nan), "`prob` must be from 0 to 1"),
        (lambda x: fn.grid_mask(x, tile=0), "`tile` must be positive, got 0"),
        (lambda x: fn.grid_mask(x[0]), "has layout WC"),
        (lambda x: fn.jpeg_compression_distortion(x[:, :, :1]), "channels must be 3, got 1"),
    ],
)
def test_errors_state_the_rule(graph, message):
    with pytest.raises(RuntimeError, match=message):
        run(lambda _, x: graph(x), batch(), layout="HWC")
