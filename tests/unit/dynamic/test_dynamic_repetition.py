"""A loop's calls reuse plans, and small samples skip the workers. Neither may show."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import picture

import stoker.dynamic as ndd
from stoker._core.operator import REGISTRY

CALLS = {
    "flip": lambda x: ndd.flip(x, vertical=1),
    "crop": lambda x: ndd.crop(x, crop=[12, 3], out_of_bounds_policy="pad", fill_values=7),
    "resize": lambda x: ndd.resize(x, resize_x=5),
    "normalize": lambda x: ndd.crop_mirror_normalize(x, mirror=1, mean=[3.0], std=[2.0]),
}


def inputs():
    """Each form comes until it is replayed, and differs from the one before in one respect."""
    for shape, dtype, layout in [
        ((3, 3), np.uint8, "HWC"),
        ((3, 3), np.uint8, "CHW"),
        ((3, 3), np.int16, "CHW"),
        ((3, 9), np.int16, "CHW"),
        ((9, 3), np.int16, "CHW"),
    ]:
        for seed in range(3):
            yield picture(*shape, seed=seed).astype(dtype), layout


@pytest.mark.parametrize("name", CALLS)
def test_samples_in_turn_equal_a_batch_of_each(name):
    call = CALLS[name]
    # All are planned before any runs, so a plan that kept an earlier input would show.
    results = [call(ndd.tensor(array, layout=layout)) for array, layout in inputs()]
    for result, (array, layout) in zip(results, inputs(), strict=True):
        expected = call(ndd.batch([array, array[:2]], layout=layout)).tensors[0]
        assert (result.dtype, result.layout) == (expected.dtype, expected.layout)
        np.testing.assert_array_equal(np.asarray(result), np.asarray(expected))


def test_a_loop_stops_planning(monkeypatch):
    flip, planned = REGISTRY["flip"], []
    plan = flip.plan
    monkeypatch.setattr(flip, "plan", lambda *given: planned.append(1) or plan(*given))
    for seed in range(5):
        image = picture(13, 17, seed=seed)
        flipped = ndd.flip(ndd.tensor(image, layout="HWC"))
        np.testing.assert_array_equal(np.asarray(flipped), image[:, ::-1])
    assert len(planned) == 2


def test_random_and_per_sample_arguments_are_not_reused():
    image = ndd.tensor(picture(20, 20), layout="HWC")
    rng = ndd.random.RNG(1)
    crops = {np.asarray(ndd.random_resized_crop(image, size=4, rng=rng)).tobytes() for _ in "abcd"}
    assert len(crops) == 4
    for flag in (0, 1, 0):
        flipped = ndd.flip(image, horizontal=ndd.tensor(flag))
        np.testing.assert_array_equal(np.asarray(flipped), picture(20, 20)[:, :: 1 - 2 * flag])


def test_results_of_one_plan_have_their_own_memory():
    image = ndd.tensor(picture(6, 6), layout="HWC")
    first, second = np.asarray(ndd.flip(image)), np.asarray(ndd.flip(image))
    first[...] = 0
    np.testing.assert_array_equal(second, picture(6, 6)[:, ::-1])


def test_a_small_sample_starts_no_worker():
    pool = ndd.ThreadPool(1)
    with ndd.EvalContext(thread_pool=pool):
        ndd.flip(picture(8, 8)).evaluate()
        assert not pool._runners
        ndd.flip(picture(200, 200)).evaluate()
        assert pool._runners


def test_empty_batches_of_different_ranks_share_no_plan():
    for ndim in (1, 1, 1, 2):
        assert ndd.copy(ndd.batch(np.zeros((0,) * (1 + ndim), np.uint8))).ndim == ndim


def test_threads_take_turns_to_work_in_one_pool():
    def flip(seed):
        images = np.stack([picture(120, 160, seed=seed)] * 5)
        with ndd.EvalContext(thread_pool=pool):
            for _ in range(30):
                flipped = ndd.flip(ndd.as_batch(images, layout="HWC"))
                np.testing.assert_array_equal(np.asarray(flipped), images[:, :, ::-1])

    pool = ndd.ThreadPool(1)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(flip, range(4)))
