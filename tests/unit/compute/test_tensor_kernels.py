"""Composing, taking, reducing and inflating, down each path, against NumPy and liblz4."""

import numpy as np
import pytest
from cases.tensors import npy_file
from hypothesis import given, settings
from hypothesis import strategies as st
from support import build, exact, picture, run, samples

from stoker import PipelineError, types
from stoker._core.enums import DALI_TYPES
from stoker._engine import memory

DTYPES = st.sampled_from(sorted(DALI_TYPES, key=str))
EXTENTS = st.sampled_from([0, 1, 1, 2, 3, 3, 5, 17, 300])
SHAPES = st.lists(EXTENTS, max_size=4).filter(lambda shape: np.prod(shape) < 20_000)
quickly = settings(max_examples=40)


def numbers(shape, dtype, seed=0):
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return np.array(
        rng.random(shape) < 0.5 if dtype.kind == "b" else rng.normal(5, 9, shape), dtype
    )


@quickly
@given(SHAPES, DTYPES, st.data())
def test_reductions(put, shape, dtype, data):
    axes = tuple(axis for axis in range(len(shape)) if data.draw(st.booleans()))
    arrays = [numbers(shape, dtype), numbers([max(n - 1, 1) for n in shape], dtype, 1)]

    def graph(lib, x):
        names = ("sum", "min", "max", "mean", "rms")
        return [getattr(lib.fn.reductions, name)(put(x), axes=axes) for name in names]

    outputs = zip(*map(samples, build(graph, arrays).run()), strict=True)
    for (total, least, most, mean, rms), array in zip(outputs, arrays, strict=True):
        reals = array.astype(np.float64)
        if dtype.kind == "f":
            np.testing.assert_allclose(total, reals.sum(axes), rtol=1e-6, atol=1e-9)
        else:
            exact(total, array.sum(axes))
        if array.size:
            exact(least, array.min(axes))
            exact(most, array.max(axes))
            np.testing.assert_allclose(mean, reals.mean(axes), rtol=1e-6, atol=1e-9)
            np.testing.assert_allclose(rms, np.sqrt((reals**2).mean(axes)), rtol=1e-6)


def test_a_mean_of_bytes_does_not_overflow_and_a_sum_saturates():
    def graph(lib, x):
        return [f(x, dtype=types.UINT8) for f in (lib.fn.reductions.mean, lib.fn.reductions.sum)]

    outputs = build(graph, [np.full(999, 200, np.uint8)]).run()
    assert [int(samples(output)[0]) for output in outputs] == [200, 255]


@quickly
@given(SHAPES.filter(len), DTYPES, st.integers(-1, 3), st.sampled_from([2, 3, 70]))
def test_joining(put, shape, dtype, axis, count):
    axis, arrays = min(axis, len(shape) - 1), [numbers(shape, dtype, seed) for seed in range(count)]

    def graph(lib, *parts):
        return [join(*map(put, parts), axis=axis) for join in (lib.fn.cat, lib.fn.stack)]

    joined, stacked = build(graph, *([array] for array in arrays)).run()
    exact(samples(joined)[0], np.concatenate(arrays, axis))
    exact(samples(stacked)[0], np.stack(arrays, axis))


MODES = {"edge": "edge", "reflect": "symmetric", "reflect_101": "reflect", "wrap": "wrap"}


@quickly
@given(SHAPES.filter(lambda s: s and all(s)), DTYPES, st.sampled_from(sorted(MODES)), st.data())
def test_borders(put, shape, dtype, policy, data):
    margins = [[data.draw(st.sampled_from([0, 0, 1, 4])) for _ in "ab"] for _ in shape]
    array, (before, after) = numbers(shape, dtype), np.transpose(margins)
    window = {"start": -before, "end": shape + after, "axes": list(range(len(shape)))}
    [result] = run(
        lambda lib, x: lib.fn.slice(put(x), out_of_bounds_policy=policy, **window), [array]
    )
    exact(result, np.pad(array, margins, MODES[policy]))


@quickly
@given(SHAPES, DTYPES, DTYPES, st.integers(0, 4))
def test_one_hot(put, shape, source, target, axis):
    axis = min(axis, len(shape))
    classes = np.asarray(numbers(shape, np.uint8) % 7).astype(source)
    arguments = {"num_classes": 5, "axis": axis, "dtype": DALI_TYPES[target]}
    [result] = run(lambda lib, x: lib.fn.one_hot(put(x), **arguments), [classes])
    exact(result, np.moveaxis(classes[..., None] == np.arange(5), -1, axis).astype(target))


def test_pasting_sequences_takes_the_same_frame_of_the_other_sequence(put):
    clips = [np.stack([picture(4, 5, seed=3 * n + i) for i in range(3)]) for n in range(2)]
    places = [np.int32([[[0, 0]], [[1, 2]], [[2, 1]]])] * 2

    def graph(lib, x, at):
        arguments = {"in_ids": [1], "output_size": [6, 7], "out_anchors": lib.fn.per_frame(at)}
        return lib.fn.multi_paste(put(x), **arguments)

    for result in run(graph, clips, places, layout="FHWC"):
        for frame, source, [(y, x)] in zip(result, clips[1], places[0], strict=True):
            exact(frame, np.pad(source, [(y, 2 - y), (x, 2 - x), (0, 0)]))


def liblz4():
    return pytest.importorskip("imagecodecs")


def compressed(array):
    return np.frombuffer(liblz4().lz4_encode(array.tobytes()), np.uint8)


@pytest.mark.parametrize("given_as", [("sizes",), ("offsets",), ("offsets", "sizes")])
def test_inflating_sequences(put, given_as):
    clips = [np.int16([picture(20, 30, seed=i) // (1 + 60 * i) for i in range(n)]) for n in (4, 1)]
    blocks = [list(map(compressed, clip)) for clip in clips]
    sizes = [np.int32(list(map(len, each))) for each in blocks]

    def graph(lib, data, sizes, offsets):
        chunks = {f"chunk_{name}": {"sizes": sizes, "offsets": offsets}[name] for name in given_as}
        form = {"shape": [20, 30, 3], "dtype": types.INT16, "layout": "HWC", "algorithm": "LZ4"}
        return lib.fn.decoders.inflate(put(data), sequence_axis_name="D", **form, **chunks)

    offsets = [np.cumsum(each) - each for each in sizes]
    [result] = build(graph, list(map(np.concatenate, blocks)), sizes, offsets).run()
    assert result.layout() == "DHWC"
    for ours, clip in zip(samples(result), clips, strict=True):
        exact(ours, clip)


def test_a_damaged_block_is_refused_or_decoded_as_the_library_does():
    rng, original = np.random.default_rng(0), compressed(picture(9, 9) // 99)
    refused = 0
    for _ in range(150):
        block = original[: rng.choice([len(original), rng.integers(len(original))])].copy()
        block[rng.integers(0, len(block), min(len(block), 1)) if len(block) else []] = rng.integers(
            256
        )
        try:
            [ours] = run(lambda lib, x: lib.fn.decoders.inflate(x, shape=[243]), [block])
        except PipelineError as error:
            refused += 1
            assert "sample 0" in str(error)
        else:
            assert ours.tobytes() == liblz4().lz4_decode(block.tobytes(), out=999)
    assert 50 < refused < 150


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("dtype", ["<f2", ">f8", ">i2", "?"])
def test_decoding_npy_in_any_form(dtype, version):
    arrays = [
        numbers((3, 4), "f4").astype(dtype),
        np.asfortranarray(np.ones((2, 5), dtype).cumsum(1, dtype)),
    ]
    files = [npy_file(array, version=version) for array in arrays]
    for ours, array in zip(
        run(lambda lib, x: lib.fn.decoders.numpy(x), files), arrays, strict=True
    ):
        exact(ours, array)


def test_dumped_images_open_in_pillow(tmp_path, monkeypatch):
    from PIL import Image

    monkeypatch.chdir(tmp_path)
    images = [picture(5, 7), picture(4, 3, 1)]
    planar = [image.transpose(2, 0, 1) for image in images]
    pipeline = build(
        lambda lib, x: lib.fn.dump_image(x, suffix="a", input_layout="CHW"),
        planar,
        prefetch_queue_depth=1,
        exec_async=False,
        exec_pipelined=False,
    )
    pipeline.run()
    for number, image in enumerate(images):
        exact(np.atleast_3d(Image.open(f"{number}-a-0.ppm")), image)


GOOD = npy_file(np.zeros(9))
MISTAKES = [
    (lambda fn, x: fn.reshape(x, shape=[7, -1]), r"sample 0: .*\[4, 5, 3\] cannot become"),
    (lambda fn, x: fn.reshape(x, shape=[2**40, 2**40, -1]), "cannot become"),
    (lambda fn, x: fn.reshape(x, rel_shape=[np.nan, 1, 1]), "cannot be"),
    (lambda fn, x: fn.squeeze(x, axes=[0]), "must have extent 1"),
    (lambda fn, x: fn.transpose(x, perm=[0, 0, 1]), "named twice"),
    (lambda fn, x: fn.cat(x, x[1:], axis=1), "equal extents apart from axis 1"),
    (lambda fn, x: fn.stack(x, x * 1.0), "one type and rank"),
    (lambda fn, x: fn.pad(x, align=0), "must be positive"),
    (lambda fn, x: fn.pad(x, shape=2**39), "too large"),
    (lambda fn, x: fn.erase(x, anchor=[np.nan, 0], shape=[1, 1]), "finite"),
    (lambda fn, x: fn.erase(x, anchor=[1], shape=[1]), "2 values for each box"),
    (lambda fn, x: fn.slice(x[:0], start=-1, shape=3, out_of_bounds_policy="wrap"), "no elements"),
    (lambda fn, x: fn.paste(x, ratio=np.nan, fill_value=0), "at least 1"),
    (lambda fn, x: fn.paste(x, ratio=1e30, fill_value=0), "cannot have the size"),
    (lambda fn, x: fn.multi_paste(x, in_ids=[1]), "from 0 to 0"),
    (lambda fn, x: fn.multi_paste(x, out_anchors=[[0, 1]]), "must fit in the canvas"),
    (lambda fn, x: fn.multi_paste(x, in_anchors=[[-1, 0]]), "must fit in the image"),
    (lambda fn, x: fn.sequence_rearrange(fn.stack(x), new_order=[1]), "indices of 1 frames"),
    (lambda fn, x: fn.element_extract(x, element_map=[0]), "must count frames"),
    (lambda fn, x: fn.permute_batch(x, indices=[-1]), "from 0 to 0"),
    (lambda fn, x: fn.full(x, shape=[4, 5]), "does not broadcast"),
    (lambda fn, x: fn.normalize(x, mean=[1, 2]), "does not broadcast"),
    (lambda fn, x: fn.reductions.variance(x, np.float32([1, 2]), axes=[0]), "mean must have"),
    (lambda fn, x: fn.tensor_resize(x, scales=np.inf), "cannot resize"),
    (lambda fn, x: fn.decoders.inflate(x[0, 0], shape=1, chunk_sizes=[4]), "do not fit in 3"),
    (lambda fn, x: fn.decoders.numpy(GOOD[:-1]), "cut short"),
    (lambda fn, x: fn.decoders.numpy(GOOD[:40]), "header is damaged"),
    (lambda fn, x: fn.decoders.numpy(npy_file(np.array([{}]))), "elements are object"),
]


@pytest.mark.parametrize(("graph", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_mistakes_are_explained(graph, message):
    with pytest.raises(PipelineError, match=message):
        run(lambda lib, x: graph(lib.fn, x), [picture(4, 5)], layout="HWC")


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("corner", [(0, 0), (3, 7), (5, 10)])
@pytest.mark.parametrize("size", [(0, 100), (1, 100), (9, 100), (9, 5)])
def test_a_canvas_is_blank_wherever_nothing_is_pasted(size, corner, dtype, monkeypatch):
    allocate = memory.MemoryPool.allocate

    def soiled(pool, size):
        (block := allocate(pool, size)).fill(0x55)
        return block

    monkeypatch.setattr(memory.MemoryPool, "allocate", soiled)
    image = np.full((9, 100, 3), 7, dtype)
    options = {"in_ids": [0], "shapes": size, "out_anchors": corner, "output_size": [14, 110]}
    [result] = run(lambda lib, x: lib.fn.multi_paste(x, **options), [image], layout="HWC")
    expected = np.zeros((14, 110, 3), dtype)
    expected[corner[0] :, corner[1] :][: size[0], : size[1]] = 7
    np.testing.assert_array_equal(result, expected)
