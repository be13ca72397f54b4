"""Plans for float32 signals and their spectra."""

from functools import lru_cache

import numpy as np

from stoker._compute.tabled import Tabled
from stoker._core.arrays import Array, DType, repeated
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._core.kernel import fill
from stoker._features.audio.kernels import (
    BAND,
    CUT_FRAMES_KERNEL,
    FINISHING,
    KALDI_FRAMES,
    PHASES,
    PROJECT_KERNEL,
    PROJECTION,
    RESAMPLE_SIGNAL_KERNEL,
    SHARED_POINTS,
    SINC,
    SPECTRUM,
    TRANSFORM_FRAMES_KERNEL,
    TRANSFORM_IN_BLOCKS_KERNEL,
    TRANSFORMING,
    radix_for,
)

FLOAT32 = np.dtype(np.float32)
_MOST_TAPS = 1 << 16


def _rows(count: int, head: DType, **parts: Array) -> Array:
    """A table whose rows have the same arrays after their heads."""
    fields = [(name, values.dtype, values.shape) for name, values in parts.items()]
    size = head.itemsize + sum(values.nbytes for values in parts.values())
    row = np.zeros((), [("head", head), *fields, ("padding", np.uint8, (-size % 8,))])
    for name, values in parts.items():
        row[name] = values
    return repeated(row, count)


@lru_cache
def _sinc(lobes: int) -> Array:
    """Returns the right half of DALI's filter. Its Hann window ends half a phase past the lobes."""
    positions = np.arange(lobes * PHASES) / PHASES
    window = 0.5 + 0.5 * np.cos(np.pi * positions / (lobes + 0.5 / PHASES))
    return np.append(np.sinc(positions) * window, [0, 0]).astype(np.float32)


def resampled(
    signals: Value,
    ratios: Array,
    lengths: Array,
    lobes: int,
    antialias: bool,
    is_copied: Array | bool,
) -> Value:
    """Returns the signals resampled along their first axis. `ratios` is new rate over old."""
    cutoffs = np.minimum(ratios, 1) if antialias else np.ones(1)
    taps = np.ceil(lobes / cutoffs / 4) * 8
    require(taps <= _MOST_TAPS, lambda _: "the rate is lowered too far for `antialias`")
    curve, shapes = _sinc(lobes), signals.shapes.copy()
    shapes[:, 0] = lengths
    table = _rows(len(signals), SINC, curve=curve)
    head = table["head"]
    head["channels"], head["taps"] = shapes[:, 1:].prod(axis=1), taps
    head["curve_size"], head["step"], head["cutoff"] = len(curve), 1 / ratios, cutoffs
    head["is_copied"] = is_copied
    return Tabled(RESAMPLE_SIGNAL_KERNEL, table, [signals], FLOAT32, shapes, signals.layout)


@lru_cache
def _turns(size: int) -> Array:
    return np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64).view(np.float32)


def radices(size: int) -> list[int]:
    """Returns the radix of each pass that a transform of that size takes."""
    rest, found = size if size % 2 else size // 2, []
    while rest > 1:
        found.append(radix_for(rest))
        rest //= found[-1]
    return found


def spectra(
    signals: Value, size: int, window: Array, frames: Array, layout: str, **settings: int
) -> Value:
    """Returns the signals' spectrograms. `settings` are further fields of `SPECTRUM`."""
    points, bins = size if size % 2 else size // 2, np.full(len(signals), size // 2 + 1)
    table = _rows(len(signals), SPECTRUM, turns=_turns(size), window=window)
    settings |= {"size": size, "points": points, "window_length": len(window), "done": 1}
    for name, value in settings.items():
        table["head"][name] = value
    table["head"]["frames"], table["head"]["is_time_major"] = frames, layout == "tf"
    shapes = np.column_stack([frames, bins] if layout == "tf" else [bins, frames])
    if signals.device == "gpu" and points <= SHARED_POINTS and (frames * bins < 2**30).all():
        blocks = -(-int(frames.max(initial=0)) // (SHARED_POINTS // points))
        return Tabled(TRANSFORM_IN_BLOCKS_KERNEL, table, [signals], FLOAT32, shapes, layout, blocks)
    if signals.device == "gpu":
        between = np.column_stack([frames, np.full(len(signals), 2 * points)])
        for radix in [1, *radices(size)]:
            signals = Tabled(TRANSFORM_FRAMES_KERNEL, table.copy(), [signals], FLOAT32, between)
            table["head"]["phase"] = TRANSFORMING
            table["head"]["done"] *= radix
        table["head"]["phase"] = FINISHING
    return Tabled(TRANSFORM_FRAMES_KERNEL, table, [signals], FLOAT32, shapes, layout)


def kaldi_frames(signals: Value, window: Array, frames: Array, **settings: float) -> Value:
    """Returns (frames, window) for each signal. `settings` are further fields of `KALDI_FRAMES`."""
    table = _rows(len(signals), KALDI_FRAMES, window=window.astype(np.float32))
    fill(table["head"], length=len(window), **settings)
    shapes = np.column_stack([frames, np.full_like(frames, len(window))])
    return Tabled(CUT_FRAMES_KERNEL, table, [signals], FLOAT32, shapes)


def banded(matrix: Array) -> tuple[Array, Array]:
    """Returns a BAND for each row's non-zero stretch, and all their weights, for `projected`."""
    is_used = matrix != 0
    bands = np.zeros(len(matrix), BAND)
    bands["first"] = is_used.argmax(axis=1)
    ends = (matrix.shape[1] - is_used[:, ::-1].argmax(axis=1)) * is_used.any(axis=1)
    bands["count"] = ends - bands["first"]
    bands["weights"] = bands["count"].cumsum() - bands["count"]
    columns = np.arange(matrix.shape[1])
    inside = (columns >= bands["first"][:, None]) & (columns < ends[:, None])
    return bands, matrix[inside].astype(np.float32)


def projected(tensors: Value, axis: int, bands: Array, weights: Array) -> Value:
    table = _rows(len(tensors), PROJECTION, bands=bands, weights=weights)
    head, shapes = table["head"], tensors.shapes.copy()
    head["inputs"], head["inner"] = shapes[:, axis], shapes[:, axis + 1 :].prod(axis=1)
    head["outputs"], head["weight_count"] = len(bands), len(weights)
    shapes[:, axis] = len(bands)
    return Tabled(PROJECT_KERNEL, table, [tensors], FLOAT32, shapes, tensors.layout)
