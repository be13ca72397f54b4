"""The random operators against DALI: the same shapes, types and distributions."""

import numpy as np
import pytest
from scipy.stats import ks_2samp
from support import build, samples

import stoker

COUNT = 2000


def alternating(lib, dtype, *rows):
    return lib.fn.external_source(
        [[np.array(row, dtype) for row in rows] * (COUNT // 2)], cycle=True
    )


def ragged_images(lib):
    images = [np.zeros((1, 2, 3), np.uint8), np.zeros((2, 1, 1), np.uint8)] * (COUNT // 2)
    return lib.fn.external_source([images], cycle=True, layout="HWC")


GRAPHS = {
    "coin": lambda lib: lib.fn.random.coin_flip(seed=4, bytes_per_sample_hint=4, preserve=True),
    "biased": lambda lib: lib.fn.random.coin_flip(
        probability=0.15, shape=[2, 3], dtype=lib.types.BOOL
    ),
    "per-sample bias": lambda lib: lib.fn.random.coin_flip(
        probability=alternating(lib, "f4", 0, 1), dtype=lib.types.UINT8
    ),
    "coin like": lambda lib: lib.fn.random.coin_flip(ragged_images(lib)),
    "uniform": lambda lib: lib.fn.random.uniform(name="draw", device="cpu", seed=5),
    "range": lambda lib: lib.fn.random.uniform(range=[3, 10], shape=4, dtype=lib.types.FLOAT64),
    "rounded": lambda lib: lib.fn.random.uniform(range=[0, 3], dtype=lib.types.INT32),
    "truncated": lambda lib: lib.fn.random.uniform(range=[0.5, 3.7], dtype=lib.types.UINT8),
    "per-sample range": lambda lib: lib.fn.random.uniform(
        range=alternating(lib, "f4", [0, 1], [5, 9])
    ),
    "values": lambda lib: lib.fn.random.uniform(values=[1, 2.5, 7], shape=[1]),
    "ragged values": lambda lib: lib.fn.random.uniform(
        values=alternating(lib, "f4", [4], [1, 2, 3]), dtype=lib.types.INT16
    ),
    "per-sample shape": lambda lib: lib.fn.random.uniform(
        shape=alternating(lib, "i4", [1, 2], [3, 1])
    ),
    "uniform like": lambda lib: lib.fn.random.uniform(ragged_images(lib)),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_random_operators(dali, name):
    ours, theirs = (
        build(GRAPHS[name], lib=lib, batch_size=COUNT).run()[0] for lib in (stoker, dali)
    )
    assert ours.layout() == theirs.layout()
    ours, theirs = samples(ours), samples(theirs)
    assert [(x.shape, x.dtype) for x in ours] == [(x.shape, x.dtype) for x in theirs]
    for parity in (0, 1):
        mine, other = (
            np.concatenate(x[parity::2], axis=None).astype(float) for x in (ours, theirs)
        )
        assert ks_2samp(mine, other, method="asymp").pvalue > 1e-3
