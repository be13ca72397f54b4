"""The real PTX of the kernels that matter most: its results, and a budget for each."""

import emulated_kernels
import numpy as np
import ptx_machine
import pytest
from support import exact, picture, run

from stoker import fn, types
from stoker._core.arrays import address_of
from stoker._core.kernel import KERNELS, table_of
from stoker._jit.assembling import assemble
from stoker._jit.records import LAUNCH

PHOTOS = [picture(*size, seed=n) for n, size in enumerate([(375, 500), (500, 375), (333, 500)] * 4)]


def training(images, dtype=types.FLOAT, **like):
    images = fn.random_resized_crop(images, size=224, seed=1, **like)
    mirror = fn.random.coin_flip(seed=2)
    return fn.crop_mirror_normalize(
        images, mean=[124, 116, 104], std=58, mirror=mirror, dtype=dtype
    )


def recoloured(images):
    images = fn.hsv(fn.brightness_contrast(images, brightness=1.2, contrast=0.8), hue=20)
    return fn.crop_mirror_normalize(images, mean=114, std=58, mirror=1)


def pixels(inputs, outputs):
    return sum(it.size for it in outputs) / 3


def given(inputs, outputs):
    return sum(it.size for it in inputs)


def made(inputs, outputs):
    return sum(it.size for it in outputs)


FEW = PHOTOS[:2]
REALS = [it.astype(np.float32) / 7 for it in FEW]
SOUNDS = list(np.random.default_rng(0).normal(size=(2, 48000)).astype(np.float32))

# By kernel: inputs, a graph, what is counted, the instructions for each, and the registers.
BUDGETS = {
    "resample_tiles_singles": (PHOTOS, training, pixels, 200, 64),
    "resample_tiles_halves": (PHOTOS, lambda x: training(x, types.FLOAT16), pixels, 200, 64),
    "fixed_tiles_singles": (PHOTOS, lambda x: training(x, like="pillow"), pixels, 240, 128),
    "recolour_singles": (FEW, recoloured, pixels, 150, 64),
    "smooth_tiles_bytes": (FEW, lambda x: fn.gaussian_blur(x, window_size=9), made, 220, 80),
    "count_in_blocks": (FEW, fn.experimental.equalize, given, 27, 64),
    "reduce_uint8": (FEW, fn.reductions.mean, given, 5, 80),
    "reduce_float32": (REALS, fn.reductions.sum, given, 6, 80),
    "copy_bytes": (FEW, lambda x: fn.pad(x, align=[64, 64, 1]), made, 66, 64),
    "copy_floats": (REALS, lambda x: fn.transpose(x, perm=[2, 0, 1]), made, 60, 64),
    "transform_in_blocks": (
        SOUNDS,
        lambda x: fn.spectrogram(x, nfft=400, window_length=400, window_step=160),
        made,
        350,
        64,
    ),
}
SPILLS = {"fixed_tiles_singles": 128}  # bytes; its weights are computed in float64


@pytest.mark.parametrize("name", BUDGETS)
def test_results_and_budget(emulated, monkeypatch, name):
    inputs, graph, units, instructions, registers = BUDGETS[name]
    monkeypatch.setattr(emulated_kernels, "runner", ptx_machine.runner)
    ptx_machine.executed.clear()
    settings = {"layout": "HWC" * (inputs[0].ndim == 3) or None, "prefetch_queue_depth": 1}
    ours = run(lambda _, x: graph(x.gpu()), inputs, device_id=0, exec_async=False, **settings)
    for pair in zip(ours, run(lambda _, x: graph(x), inputs, **settings), strict=True):
        exact(*pair)
    launches = emulated.launched.count(name)
    spent = ptx_machine.executed[name] / launches / units(inputs, ours)
    # A budget that is far too wide would not notice a loss.
    assert instructions / 2 < spent <= instructions
    for capability in (8, 0), (9, 0):
        assembled = assemble(ptx_machine.ptx_of(KERNELS[name]), capability)
        assert 0 < assembled.registers <= registers and assembled.spilled <= SPILLS.get(name, 0)
    print(f"{name}: {spent:.1f} instructions, {assembled.registers} registers")


def test_a_misaligned_access_is_a_fault():
    zeros = np.zeros(64, np.int64)
    launch = table_of(LAUNCH, 1, samples=1, table=address_of(zeros), operands=address_of(zeros))
    run_kernel = ptx_machine.runner(KERNELS["resample_tiles_bytes"])
    run_kernel((1, 1), 1, address_of(launch))
    launch["operands"] += 4
    with pytest.raises(emulated_kernels.DeviceFault, match="misaligns"):
        run_kernel((1, 1), 1, address_of(launch))
