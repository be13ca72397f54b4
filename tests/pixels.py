"""Ragged batches of images, frames and volumes in any layout and type."""

import numpy as np
from support import picture

_SIZES = [(37, 53), (8, 70), (21, 5), (2, 3)]


def batch(layout="HWC", dtype="uint8", channels=3, sizes=_SIZES):
    """Levels are those of bytes, shifted so that a signed type has negative ones."""
    samples = []
    for seed, (height, width) in enumerate(sizes):
        extents = {"F": 2 + seed % 2, "D": 5 - seed, "H": height, "W": width, "C": channels}
        shape = [extents[name] if name in layout else 1 for name in "FDHWC"]
        pixels = picture(np.prod(shape[:3]), *shape[3:], seed).reshape(shape)
        order = ["FDHWC".index(name) for name in layout]
        pixels = np.moveaxis(pixels, order, range(len(order)))
        pixels = pixels.reshape(pixels.shape[: len(order)]).astype(np.int64)
        samples.append(np.ascontiguousarray(pixels - 128 * (np.dtype(dtype).kind == "i"), dtype))
    return samples


def between(low, high, *shape, dtype=np.float32):
    """An argument for each sample of such a batch."""
    values = np.random.default_rng(abs(int(high * 100))).uniform(low, high, (len(_SIZES), *shape))
    return [np.array(row, dtype) for row in values]


def by_frame(sequences, low, high, *shape, dtype=np.float32, axis=0):
    rng = np.random.default_rng(0)
    return [rng.uniform(low, high, (x.shape[axis], *shape)).astype(dtype) for x in sequences]
