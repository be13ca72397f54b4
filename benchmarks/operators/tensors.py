"""Operators on tensors of any meaning, pasting, and the further resizers."""

import io
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from benchmarks.operators import Case, images, reals


@cache
def masks() -> list[np.ndarray]:
    return [image[..., 0] // 32 for image in images()]


@cache
def clips() -> list[np.ndarray]:
    return [image[:360].reshape(4, 90, 500, 3) for image in images()]


@cache
def npy_files() -> list[np.ndarray]:
    files = [io.BytesIO() for _ in images()]
    for file, image in zip(files, images(), strict=True):
        np.save(file, image)
    return [np.frombuffer(file.getbuffer(), np.uint8) for file in files]


def reduction(name: str, **arguments: Any) -> Callable[[Any, Any], Any]:
    return lambda lib, x: getattr(lib.fn.reductions, name)(x, **arguments)


WINDOW = {"start": [-20, -20], "shape": [540, 400]}
CASES = {
    "cast_like": Case(lambda lib, x: lib.fn.cast_like(x, np.float32(0))),
    "cat": Case(lambda lib, x: lib.fn.cat(x, x, axis=1)),
    "cat, channels": Case(lambda lib, x: lib.fn.cat(x, x, axis=2)),
    "copy": Case(lambda lib, x: lib.fn.copy(x)),
    "decoders.numpy": Case(lambda lib, x: lib.fn.decoders.numpy(x), npy_files, ""),
    "element_extract": Case(lambda lib, x: lib.fn.element_extract(x, element_map=1), clips, "FHWC"),
    "erase": Case(
        lambda lib, x: lib.fn.erase(x, anchor=[9, 9], shape=[99, 99], fill_value=[1, 2, 3])
    ),
    "full_like": Case(lambda lib, x: lib.fn.full_like(x, np.uint8([1, 2, 3]))),
    "multi_paste": Case(lambda lib, x: lib.fn.multi_paste(x, in_ids=[1], output_size=[400, 600])),
    "normalize": Case(lambda lib, x: lib.fn.normalize(x, axes=[0, 1])),
    "normalize, given": Case(lambda lib, x: lib.fn.normalize(x, mean=100.0, stddev=50.0)),
    "one_hot": Case(lambda lib, x: lib.fn.one_hot(x, num_classes=8), masks, "HW"),
    "pad": Case(lambda lib, x: lib.fn.pad(x, axes=[0, 1], align=64)),
    "paste": Case(lambda lib, x: lib.fn.paste(x, ratio=1.5, fill_value=[1, 2, 3])),
    "permute_batch": Case(
        lambda lib, x: lib.fn.permute_batch(x, indices=lib.fn.batch_permutation())
    ),
    "random.coin_flip": Case(lambda lib, x: lib.fn.random.coin_flip(x), masks, "HW"),
    "random.normal": Case(lambda lib, x: lib.fn.random.normal(x), masks, "HW"),
    "random.uniform": Case(lambda lib, x: lib.fn.random.uniform(x), masks, "HW"),
    "reductions.max": Case(reduction("max")),
    "reductions.mean, channels": Case(reduction("mean", axes=[2])),
    "reductions.mean": Case(reduction("mean", axes=[0, 1])),
    "reductions.mean_square": Case(reduction("mean_square")),
    "reductions.min": Case(reduction("min"), reals),
    "reductions.rms": Case(reduction("rms", axes=[0]), reals),
    "reductions.std_dev": Case(lambda lib, x: lib.fn.reductions.std_dev(x, np.float32(99))),
    "reductions.sum": Case(reduction("sum")),
    "reductions.variance": Case(lambda lib, x: lib.fn.reductions.variance(x, np.float32(9)), reals),
    "resize_crop_mirror": Case(
        lambda lib, x: lib.fn.resize_crop_mirror(x, resize_shorter=256, crop=[224, 224], mirror=1)
    ),
    "sequence_rearrange": Case(
        lambda lib, x: lib.fn.sequence_rearrange(x, new_order=[3, 1, 1, 0]), clips, "FHWC"
    ),
    "slice": Case(lambda lib, x: lib.fn.slice(x, start=[20, 20], shape=[400, 300])),
    "slice, reflected": Case(
        lambda lib, x: lib.fn.slice(x, out_of_bounds_policy="reflect", **WINDOW)
    ),
    "stack": Case(lambda lib, x: lib.fn.stack(x, x)),
    "tensor_resize": Case(lambda lib, x: lib.fn.tensor_resize(x, scales=[0.6], axes=[0, 1])),
    "transpose": Case(lambda lib, x: lib.fn.transpose(x, perm=[2, 0, 1])),
    "transpose, rows": Case(lambda lib, x: lib.fn.transpose(x, perm=[1, 0, 2])),
    "zeros_like": Case(lambda lib, x: lib.fn.zeros_like(x)),
}
