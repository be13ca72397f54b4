"""Random operators draw from the distributions that SciPy describes."""

import numpy as np
import pytest
from scipy import stats
from support import build, exact, run, samples

from stoker import PipelineError, types
from stoker._core.random import normal_quantile


def drawn(name, *inputs, size=4, batches=1, **arguments):
    def graph(lib):
        module = lib.fn if name == "batch_permutation" else lib.fn.random
        return getattr(module, name)(*inputs, **arguments)

    pipeline = build(graph, batch_size=size)
    return np.array([samples(pipeline.run()[0]) for _ in range(batches)])


def test_the_normal_quantile():
    shares = np.concatenate([np.linspace(0, 1, 999)[1:-1], 2.0 ** -np.arange(5, 53)])
    np.testing.assert_allclose(normal_quantile(shares), stats.norm.ppf(shares), 1e-8, 1e-12)
    assert np.isfinite(normal_quantile(np.zeros(1)))


@pytest.mark.parametrize("form", [{"shape": [5000]}, {"size": 500, "batches": 10}], ids=str)
@pytest.mark.parametrize(
    ("name", "arguments", "truth"),
    [
        ("normal", {"mean": 3, "stddev": 2, "dtype": types.FLOAT64}, stats.norm(3, 2)),
        ("uniform", {"range": [2, 5]}, stats.uniform(2, 3)),
        ("beta", {"alpha": 0.4, "beta": 0.3, "dtype": types.FLOAT64}, stats.beta(0.4, 0.3)),
        ("beta", {"alpha": 2, "beta": 700}, stats.beta(2, 700)),
    ],
)
def test_continuous_distributions(name, arguments, truth, form):
    assert stats.kstest(drawn(name, **arguments, **form).ravel(), truth.cdf).pvalue > 0.001


def test_beta_with_minute_parameters_is_a_coin():
    values = drawn("beta", alpha=1e-30, beta=3e-30, shape=[1000])
    assert set(values.ravel()) == {0, 1} and abs(values.mean() - 0.25) < 0.03


@pytest.mark.parametrize("dtype", [types.FLOAT, types.FLOAT16, types.INT8])
@pytest.mark.parametrize("name", ["normal", "uniform", "coin_flip"])
def test_the_kernel_draws_what_numpy_does(name, dtype, gpu):
    small = drawn(name, shape=[200], dtype=dtype)
    for device in ("cpu", "gpu"):
        exact(drawn(name, shape=[900], dtype=dtype, device=device)[..., :200], small)


def test_choices_follow_their_probabilities():
    shares = [0.2, 0, 0.5, 0.3]
    for choices, offset in ((4, 0), (np.int16([7, 8, 9, 10]), 7)):
        counts = np.bincount(drawn("choice", choices, p=shares, shape=[50, 50]).ravel() - offset)
        assert counts[1] == 0
        np.testing.assert_allclose(counts / 10_000, shares, atol=0.02)
    assert set(drawn("choice", [types.INTERP_NN, types.INTERP_CUBIC], size=50).ravel()) == {0, 2}


def test_choosing_rows_in_the_shape_of_another_batch():
    tables = [np.arange(12).reshape(4, 3), np.arange(3).reshape(1, 3)]
    models = [np.zeros((9, 9)), np.zeros((0, 2))]
    first, second = run(lambda lib, x, y: lib.fn.random.choice(x, y), tables, models)
    assert (first.shape, second.shape) == ((9, 9, 3), (0, 2, 3))
    exact(np.unique(first.reshape(-1, 3), axis=0), tables[0])


@pytest.mark.parametrize(
    ("arguments", "possible"),
    [
        ({}, 24),
        ({"no_fixed_points": True}, 9),
        ({"no_fixed_points": True, "allow_repetitions": True}, 81),
    ],
)
def test_every_permitted_permutation_is_as_likely(arguments, possible):
    orders = drawn("batch_permutation", batches=900, **arguments)
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == possible and stats.chisquare(counts).pvalue > 0.001
    assert (orders == np.arange(4)).any() != ("no_fixed_points" in arguments)


@pytest.mark.parametrize(
    ("name", "inputs", "arguments", "message"),
    [
        ("beta", (), {"alpha": 0}, "positive and finite"),
        ("normal", (), {"stddev": np.nan}, "at least 0"),
        ("normal", (), {"shape": [2**31, 2**31]}, "enormous"),
        ("choice", (0,), {}, "something to draw from"),
        ("choice", (2,), {"p": [0.5, 0.1]}, "add up to 1"),
    ],
)
def test_mistakes_are_explained(name, inputs, arguments, message):
    with pytest.raises(PipelineError, match=message):
        drawn(name, *inputs, **arguments)
