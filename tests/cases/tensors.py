"""Operators on tensors of any meaning, and those that draw or mix them."""

import io

import numpy as np
import pyarrow
from support import picture

from cases import EMPTY, IMAGES, fraction
from stoker import fn, types

CLIPS = [np.stack([picture(9 + n, 12, seed=i) for i in range(n)]) for n in (3, 2, 4, 2)]
SQUARES = [picture(12, 12, seed=i) for i in range(4)]
BLOCKS = [
    np.frombuffer(pyarrow.compress((x // 64).tobytes(), "lz4_raw", True), np.uint8) for x in SQUARES
]
BOXES = np.float32([[0.1, 0.2, 0.6, 0.9], [0.5, 0.5, 1, 1]])


def npy_file(array, **options):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, **options)
    return np.frombuffer(file.getvalue(), np.uint8)


NPY_FILES = [npy_file(np.asfortranarray(x) if len(x) == 17 else x) for x in EMPTY]


def label():
    return fn.random.coin_flip()


def reduction(name, **arguments):
    return IMAGES, lambda x: getattr(fn.reductions, name)(x, **arguments)


def spread(name):
    return IMAGES, lambda x: getattr(fn.reductions, name)(x, fn.reductions.mean(x), axes=[0, 1])


CASES = {
    "batch_permutation": (None, lambda _: fn.batch_permutation(no_fixed_points=True)),
    "cast_like": (EMPTY, lambda x: fn.cast_like(x, fraction(fn))),
    "cat": (EMPTY, lambda x: fn.cat(x, fn.flip(x), axis=1)),
    "copy": (EMPTY, lambda x: fn.copy(x)),
    "cutmix": (SQUARES, lambda x: fn.cutmix(x, label(), num_classes=2)),
    "decoders.inflate": (BLOCKS, lambda x: fn.decoders.inflate(x, shape=[12, 12, 3])),
    "decoders.numpy": (NPY_FILES, lambda x: fn.decoders.numpy(x)),
    "dump_image": (IMAGES, lambda x: fn.dump_image(x, suffix="case")),
    "element_extract": (CLIPS, lambda x: fn.element_extract(fn.flip(x), element_map=[1, 0])),
    "erase": (EMPTY, lambda x: fn.erase(x, anchor=[1, 2], shape=[9, 9], axes=[0, 1])),
    "expand_dims": (EMPTY, lambda x: fn.expand_dims(fn.flip(x), axes=[0], new_axis_names="F")),
    "fast_resize_crop_mirror": (IMAGES, lambda x: fn.fast_resize_crop_mirror(x, size=9, mirror=3)),
    "full": (None, lambda _: fn.full(fraction(fn), shape=[20, 30])),
    "full_like": (EMPTY, lambda x: fn.full_like(x, fraction(fn) * 99)),
    "mixup": (SQUARES, lambda x: fn.mixup(x, label(), num_classes=2)),
    "mosaic": (IMAGES, lambda x: fn.mosaic(x, BOXES, np.int32([4, 5]), size=[20, 24])),
    "multi_paste": (IMAGES, lambda x: fn.multi_paste(x, in_ids=[0], output_size=[64, 64])),
    "normalize": (EMPTY, lambda x: fn.normalize(x, axes=[0, 1])),
    "one_hot": (EMPTY, lambda x: fn.one_hot(x // 64, num_classes=4, axis=1)),
    "ones": (None, lambda _: fn.ones(shape=[20, 30], layout="HW")),
    "ones_like": (EMPTY, lambda x: fn.ones_like(x)),
    "pad": (EMPTY, lambda x: fn.pad(x, fill_value=fraction(fn) * 99)),
    "paste": (EMPTY, lambda x: fn.paste(x, ratio=1 + fraction(fn), fill_value=[1, 2, 3])),
    "per_frame": (EMPTY, lambda x: fn.per_frame(x, replace=True)),
    "permute_batch": (EMPTY, lambda x: fn.permute_batch(x, indices=fn.batch_permutation())),
    "random.beta": (None, lambda _: fn.random.beta(alpha=0.3, shape=[3])),
    "random.choice": (IMAGES, lambda x: fn.random.choice(x, shape=[2])),
    "random.normal": (IMAGES, lambda x: fn.random.normal(x, mean=fraction(fn))),
    "reductions.max": reduction("max", axes=[0, 1]),
    "reductions.mean": reduction("mean", axes=[2]),
    "reductions.mean_square": reduction("mean_square"),
    "reductions.min": reduction("min", axes=[0]),
    "reductions.rms": reduction("rms", axes=[0, 2], keep_dims=True),
    "reductions.std_dev": spread("std_dev"),
    "reductions.sum": reduction("sum"),
    "reductions.variance": spread("variance"),
    "reinterpret": (EMPTY, lambda x: fn.reinterpret(fn.flip(x), dtype=types.INT8)),
    "reshape": (EMPTY, lambda x: fn.reshape(fn.flip(x), shape=[-1, 3])),
    "resize_crop_mirror": (
        IMAGES,
        lambda x: fn.resize_crop_mirror(x, resize_shorter=9, crop=[7, 8], mirror=label()),
    ),
    "sequence_rearrange": (CLIPS, lambda x: fn.sequence_rearrange(x, new_order=[1, 1, 0])),
    "slice": (IMAGES, lambda x: fn.slice(x, start=[-2, 3], shape=9, out_of_bounds_policy="wrap")),
    "squeeze": (EMPTY, lambda x: fn.squeeze(x[:, :, :1], axes=[2])),
    "stack": (EMPTY, lambda x: fn.stack(x, fn.flip(x), axis=-1)),
    "tensor_resize": (IMAGES, lambda x: fn.tensor_resize(x, scales=[1.5], axes=[1])),
    "transpose": (EMPTY, lambda x: fn.transpose(fn.flip(x), perm=[2, 0, 1])),
    "zeros": (None, lambda _: fn.zeros(shape=[2])),
    "zeros_like": (EMPTY, lambda x: fn.zeros_like(x, dtype=types.FLOAT)),
}
