"""Kernels whose threads work together, and the emulator's checks of them."""

import emulated_kernels
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import exact, picture, run

from stoker import fn, types
from stoker._core.arrays import address_of
from stoker._core.kernel import Block, Kernel, table_of
from stoker._device import launches
from stoker._jit.blocks import add_atomically, barrier, device_operand, shared_memory
from stoker._jit.compiling import inline
from stoker._jit.dialect import view
from stoker._jit.records import BUFFER, LAUNCH

SLIPS = {
    "none": None,
    "no barrier": "has a race",
    "a plain sum": "has a race",
    "a plain sum over blocks": "has a race",
    "no clearing": "before writing it",
    "a barrier in a branch": "only some threads reach",
    "one too far": "out of bounds",
    "a small declaration": "more shared memory",
}


@inline
def count_threads(row, operands, block, blocks, thread, constants):
    slip = row  # its number in SLIPS
    counts = view(shared_memory(12 if slip == 7 else 8), np.int32)
    total = view(device_operand(operands, 0), np.int32)
    if thread == 0 and slip != 4:
        counts[0] = 0
    barrier()
    if slip == 2:
        counts[0] += 1
    else:
        add_atomically(counts, 2 if slip == 6 else 0, 1)
    if slip != 1 and (slip != 5 or thread > 0):
        barrier()
    if thread == 0 and slip == 3:
        total[0] += counts[0]
    elif thread == 0 and slip != 5:
        add_atomically(total, 0, counts[0])


class Counting(Kernel):
    def function(self, version):
        return count_threads


@pytest.mark.parametrize("slip", SLIPS)
def test_the_emulator_notices(emulated, slip):
    kernel = Counting("", "count_threads", None, blocks="tests.count_threads", block=Block(32, 8))
    total = np.zeros(1, np.int32)
    operands = table_of(BUFFER, 1, address=address_of(total), size=4)
    fields = {"operands": address_of(operands), "operands_size": BUFFER.itemsize}
    launch = table_of(LAUNCH, 1, samples=1, table=list(SLIPS).index(slip), **fields)
    if SLIPS[slip] is None:
        emulated_kernels.runner(kernel)((3, 1), 32, address_of(launch))
        assert total == 96
    else:
        with pytest.raises(emulated_kernels.DeviceFault, match=SLIPS[slip]):
            emulated_kernels.runner(kernel)((3, 1), 32, address_of(launch))


def agree(graph, images, layout="HWC"):
    ours = run(lambda _, x: graph(x.gpu()), images, layout=layout, device_id=0, exec_async=False)
    for pair in zip(ours, run(lambda _, x: graph(x), images, layout=layout), strict=True):
        exact(*pair)


SIDES = st.sampled_from([1, 2, 7, 33, 70]), st.sampled_from([1, 3, 40, 257, 600])


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    sizes=st.lists(st.tuples(*SIDES), min_size=1, max_size=2),
    size=st.tuples(*SIDES),
    channels=st.sampled_from([1, 2, 3, 3]),
    is_float=st.sampled_from([False, False, True]),
    interp_type=st.sampled_from(["nearest", "linear", "cubic", "lanczos"]),
    antialias=st.booleans(),
    is_reversed=st.booleans(),
    dtype=st.sampled_from([None, types.FLOAT, types.FLOAT16, types.INT8]),
)
def test_resampled_tiles_have_the_cpus_bits(
    gpu, sizes, size, channels, is_float, interp_type, antialias, is_reversed, dtype
):
    images = [picture(*it, channels).astype("f" if is_float else "B") for it in sizes]
    region = {"roi_start": [1, 0.9], "roi_end": [0.1, 0], "roi_relative": True}

    def graph(images):
        settings = {"interp_type": interp_type, "antialias": antialias} | (
            region if is_reversed else {}
        )
        images = fn.resize(images, size=size, **settings)
        if dtype is None:
            return images
        mean, mirror = [9, 90, 200][:channels], fn.random.coin_flip(seed=1)
        return fn.crop_mirror_normalize(images, mean=mean, std=1.7, mirror=mirror, dtype=dtype)

    agree(graph, images)


def test_the_strongest_reductions_fit_shared_memory(emulated):
    for shape in (2, 5100), (2550, 2), (2, 30000):
        for antialias in True, False:
            images = [picture(*shape)]
            agree(lambda x, it=antialias: fn.resize(x, size=[10, 20], antialias=it), images)
    assert {"resample_tiles_bytes", "resample"} <= set(emulated.launched)


def test_a_batch_may_be_higher_than_a_grid(gpu, monkeypatch):
    monkeypatch.setattr(launches, "_MOST_SAMPLES", 2)
    agree(lambda x: fn.flip(x), [picture(20, 30, seed=n) for n in range(5)])


def jittered(images):
    images = fn.brightness_contrast(images, brightness=fn.random.uniform(range=[0.5, 2], seed=1))
    images = fn.lookup_table(
        fn.hsv(images, hue=40), keys=[3, 200], values=[9, 1], dtype=types.UINT8
    )
    return ((255.0 - images) * fn.random.uniform(range=[0, 1], seed=2) / 3)[1:, ::-1]


SEVERAL_BLOCKS = {
    "recolour_singles": jittered,
    "recolour_halves": lambda x: fn.crop_mirror_normalize(x, mean=[1, 2, 3], dtype=types.FLOAT16),
    "fixed_tiles_bytes": lambda x: fn.resize(x, size=[70, 131], like="pillow", interp_type="cubic"),
    "fixed_tiles_singles": lambda x: fn.crop_mirror_normalize(
        fn.resize(x, size=[3, 300], like="pillow-12"), crop=[2, 290], mirror=1, std=[2, 3, 4]
    ),
    "smooth_tiles_bytes": lambda x: fn.gaussian_blur(x, sigma=[20, 13], window_size=[129, 85]),
    "smooth_tiles_floats": lambda x: fn.gaussian_blur(x / 3, sigma=2)[2:-1, 5:-3],
    "smooth": lambda x: fn.gaussian_blur(x, sigma=[1, 20], window_size=[3, 87]),
    "count_in_blocks": lambda x: fn.clahe(x, tiles_x=7, tiles_y=3, clip_limit=2.0, luma_only=False),
    "reduce_uint8": lambda x: fn.reductions.mean_square(x, axes=[0, 1]),
    "reduce_float32": lambda x: fn.reductions.sum(x / 7, axes=[0, 1]),
    "copy_bytes": lambda x: fn.transpose(x[::-2, 1::3], perm=[2, 0, 1]),
    "copy_any": lambda x: fn.pad(fn.cast(x, dtype=types.INT64) << 40, align=[16, 16, 4]),
}


@pytest.mark.parametrize("name", SEVERAL_BLOCKS)
def test_samples_of_several_blocks_have_the_cpus_bits(emulated, name):
    agree(SEVERAL_BLOCKS[name], [picture(37, 190), picture(5, 11, seed=1)])
    assert name in emulated.launched


@pytest.mark.parametrize("size", [1, 2, 7, 400, 512, 693, 4096, 4098])
@pytest.mark.parametrize("layout", ["ft", "tf"])
def test_spectra_take_one_launch_if_a_frame_fits(emulated, size, layout):
    noise = np.random.default_rng(0).normal(size=7 * size + 20).astype(np.float32)
    settings = {"nfft": size, "window_length": size, "window_step": size // 3 + 1, "layout": layout}
    agree(lambda x: fn.spectrogram(x, **settings), [noise, noise[:-size]], None)
    assert (set(emulated.launched) == {"transform_in_blocks"}) == (size <= 4096)
