"""Whatever element type or spelling DALI takes for an operator, stoker takes too."""

import contextlib
from types import FunctionType

import numpy as np
import pytest
from operator_cases import CASES
from support import build, compare, picture

import stoker

WITH_ARRAYS = [
    name
    for name, (data, _) in CASES.items()
    if data is not None and not any(word in f".{name}" for word in ("._", "decoders", "function"))
]
BORDERS = "101 1001 reflect101 reflect1001 reflect clamp edge Wrap const constant fill PAD"


def form(lib, case, samples):
    """The first output's type, with the case's `fn` and `types` taken from that library."""
    names = case.__globals__ | {"fn": lib.fn, "types": lib.types}
    graph = FunctionType(case.__code__, names, None, case.__defaults__, case.__closure__)
    layout = {3: "HWC", 4: "FHWC"}.get(samples[0].ndim)
    return build(lambda lib, x: graph(x), samples, lib=lib, layout=layout).run()[0].dtype.name


def test_element_types(dali, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    compared = 0
    for name in WITH_ARRAYS:
        data, case = CASES[name]
        for dtype in "?BbHhIiLlefd":
            samples, theirs = (
                [np.array(sample, order="C").astype(dtype) for sample in data[2:]],
                None,
            )
            with contextlib.suppress(Exception):
                theirs = form(dali, case, samples)
            if theirs is not None:
                assert form(stoker, case, samples) == theirs, (name, dtype)
                compared += 1
    assert compared > 300


@pytest.mark.parametrize("border", BORDERS.split())
def test_spellings_of_borders(dali, border):
    def graph(lib, x):
        weights, window = np.ones((3, 3), np.float32), {"start": [-2, -2], "shape": [9, 9]}
        return (
            lib.fn.slice(x, out_of_bounds_policy=border, fill_values=7, **window),
            lib.fn.filter(x, weights, border=border, dtype=lib.types.FLOAT),
        )

    compare(dali, graph, [picture(4, 5)], layout="HWC")
