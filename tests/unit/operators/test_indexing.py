"""Indexing, on every path that does it, against NumPy's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import build, encode, picture, run, samples

from stoker import PipelineError, fn, newaxis, types

SHAPES = [(4, 7, 3), (2, 2, 3), (9, 3, 3)]
TENSORS = [np.arange(np.prod(shape), dtype=np.int16).reshape(shape) for shape in SHAPES]

_BOUNDS = st.none() | st.integers(-10, 10) | st.sampled_from([-(2**70), 2**70])
_STEPS = st.sampled_from([None, None, 1, -1, 2, -2, 3, -5, 2**70])
_ITEMS = st.integers(-2, 1) | st.builds(slice, _BOUNDS, _BOUNDS, _STEPS) | st.just(np.s_[:])


@st.composite
def indices(draw, ndim=3):
    items = draw(st.lists(_ITEMS, max_size=ndim))
    for extra in draw(st.sampled_from([(), (), (...,), (newaxis,), (newaxis, ..., newaxis)])):
        items.insert(draw(st.integers(0, len(items))), extra)
    return tuple(items)


def in_numpy(array, index):
    return array[tuple(None if item is newaxis else item for item in index)]


def check(found, expected):
    for ours, theirs in zip(samples(found), expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


@settings(max_examples=40)
@given(st.lists(indices(), min_size=5, max_size=5))
def test_any_index(put, several):
    def graph(lib, x):
        return [put(x)[index] for index in several]

    for index, found in zip(several, build(graph, TENSORS).run(), strict=True):
        check(found, [in_numpy(tensor, index) for tensor in TENSORS])


FILES = [encode(picture(21, 34)), encode(picture(9, 5), "PNG")]
PRODUCERS = [
    lambda images: images,
    lambda images: fn.resize(images, size=[11, 8]),
    lambda images: fn.crop_mirror_normalize(images, mean=[1, 2, 3], mirror=True),
    lambda images: fn.crop(images, crop=[12, 12], out_of_bounds_policy="pad"),
    lambda images: images[::-2, 1::2],
    lambda images: images[newaxis][0],
    lambda images: images * images[:1] - np.int32([1, 2, 3]),
]


@settings(max_examples=250)
@given(st.sampled_from(PRODUCERS), st.lists(indices(), min_size=1, max_size=2), st.booleans())
def test_indexing_what_is_not_yet_computed(producer, several, twice):
    again = np.s_[..., newaxis, 1::2] if twice else ()

    def graph(lib, files):
        images = producer(fn.decoders.image(files))
        return [images[index][..., newaxis][again] if twice else images[index] for index in several]

    whole = run(lambda lib, files: producer(fn.decoders.image(files)), FILES)
    for index, found in zip(several, build(graph, FILES).run(), strict=True):
        parts = [in_numpy(image, index) for image in whole]
        check(found, [in_numpy(part[..., None], again) for part in parts] if twice else parts)


def test_bounds_may_differ_by_sample(put):
    at, start, step = np.int8([-1, 0, 2]), np.uint64([5, 2**64 - 1, 0]), np.int32([-2, -1, 2])

    def graph(lib, x, at, start, step):
        return put(x)[at, start::step, : types.Constant(2)]

    [found] = build(graph, TENSORS, at, start, step).run()
    bounds = zip(TENSORS, at.tolist(), start.tolist(), step.tolist(), strict=True)
    check(found, [x[i, j::k, :2] for x, i, j, k in bounds])


def test_a_gpu_batch_from_an_earlier_stage_is_viewed(emulated):
    def graph(lib, x):
        doubled = x.gpu() + x
        return doubled.cpu(), doubled[newaxis, 1, 1:]

    _, found = build(graph, TENSORS, prefetch_queue_depth=1).run()
    check(found, [(x + x)[None, 1, 1:] for x in TENSORS])
    assert emulated.launched == ["evaluate"]


@pytest.mark.parametrize(
    ("index", "layout"),
    [
        (np.s_[0], "WC"),
        (np.s_[..., 0], "HW"),
        (np.s_[1:, ::2], "HWC"),
        (None, "HWC"),
        (newaxis, ""),
        (newaxis("F"), "FHWC"),
        (np.s_[:, :, 0, newaxis("C")], "HWC"),
        (np.s_[0, 0, 0, newaxis("C")], "C"),
    ],
)
def test_layouts(index, layout):
    assert build(lambda lib, x: x[index], TENSORS, layout="HWC").run()[0].layout() == layout


@pytest.mark.parametrize(
    ("formula", "error", "complaint"),
    [
        (lambda x: x[2], PipelineError, "sample 1: index 2 is outside axis 0, of length 2"),
        (lambda x: x[:, -4], PipelineError, "sample 1: index -4 is outside axis 1"),
        (lambda x: x[0, 0, 0, :], PipelineError, "4 indices for data with 3 dimensions"),
        (lambda x: x[:: x[0, 0, 0]], PipelineError, "step cannot be zero"),
        (lambda x: x[x[0, 0]], PipelineError, r"one number, got shape \[3\]"),
        (lambda x: x[x[0, 0, 0] / 2], PipelineError, "must be an integer, got float32"),
        (lambda x: x[newaxis("F")], PipelineError, "only if the input has a layout"),
        (lambda x: x[::0], ValueError, "step cannot be zero"),
        (lambda x: x[..., 0, ...], ValueError, "only one"),
        (lambda x: x[newaxis, newaxis("F")], ValueError, "all of the new axes or none"),
        (lambda x: x[newaxis("HW")], ValueError, "one letter"),
        (lambda x: x[1.0], TypeError, "got float"),
        (lambda x: x[[0, 1]], TypeError, "got list"),
    ],
)
def test_misuse(formula, error, complaint):
    with pytest.raises(error, match=complaint):
        run(lambda lib, x: formula(x), TENSORS)
