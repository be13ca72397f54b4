"""A random value depends on a seed and a position, and on nothing else."""

import numpy as np
from scipy.stats import kstest
from support import build, picture, samples

from stoker import fn


def draws(graph, steps=1, **options):
    pipeline = build(lambda lib: graph(), **options)
    outputs = [pipeline.run() for _ in range(steps)]
    return [np.concatenate([t.as_array() for t in output]) for output in zip(*outputs, strict=True)]


def test_the_batch_size_does_not_change_the_stream():
    [small], [large] = (draws(fn.random.uniform, 12 // size, batch_size=size) for size in (3, 12))
    np.testing.assert_array_equal(small, large)


def test_equal_seeds_draw_alike_and_automatic_ones_do_not():
    def graph():
        return [fn.random.uniform(seed=seed) for seed in (5, 5, -1, None)]

    first, second, third, fourth = draws(graph, batch_size=16)
    np.testing.assert_array_equal(first, second)
    assert len({*first, *third, *fourth}) == 48


def test_an_image_and_its_mask_get_the_same_window_from_the_same_seed():
    def graph(lib, image, mask):
        return [fn.random_resized_crop(x, size=8, seed=3) for x in (image, mask)]

    images = [picture(40, 50 + i, seed=i) for i in range(6)]
    outputs = build(graph, images, [image[..., :1] for image in images]).run()
    for image, mask in zip(*map(samples, outputs), strict=True):
        np.testing.assert_array_equal(image[..., :1], mask)


def test_pipelines_without_a_seed_differ():
    [first], [second] = (draws(fn.random.uniform, seed=None) for _ in range(2))
    assert not np.array_equal(first, second)


def test_numbers_are_uniform_and_unrelated_across_samples_elements_and_seeds():
    def graph():
        return [fn.random.uniform(range=[0, 1], shape=[200], seed=seed) for seed in (1, 2)]

    values, others = draws(graph, batch_size=500)
    assert kstest(values.ravel(), "uniform").pvalue > 1e-3
    pairs = (values[1:], values[:-1]), (values[:, 1:], values[:, :-1]), (values, others)
    for first, second in pairs:
        assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.015
