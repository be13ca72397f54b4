"""Reading, decoding, cropping and resizing, expressions and conditionals."""

from pathlib import Path

import numpy as np

import stoker
from cases import EMPTY, FILES, IMAGES, fraction
from stoker import fn, types
from stoker._operators.control.conditionals import converted
from stoker.auto_aug.core import select
from stoker.auto_aug.core._augmentation import table_row

PATHS = [
    np.frombuffer(bytes(path), np.uint8)
    for path in sorted(Path(__file__).parents[1].glob("*.py"))[:4]
]


def fitting():
    return {"crop": [6, 7], "crop_pos_x": fraction(fn), "out_of_bounds_policy": "pad"}


@converted
def sometimes_flipped(x):
    return x if not fn.random.coin_flip() else fn.flip(x, vertical=fn.random.coin_flip())


def branching(x):
    return sometimes_flipped(fn.flip(x))


def read(folder):
    return fn.readers.file(file_root=folder, random_shuffle=True)


def switching(x):
    choice = table_row(np.int32([2, 0, 1, 1]), fn.random.coin_flip(), fn.random.coin_flip())
    return select([fn.flip, fn.copy, fn.zeros_like], choice, fn.flip(x))


def mixed(folder):
    # Dynamic mode mixes readers, not their outputs.
    if stoker.Pipeline.current() is not None:
        sources = [fn.readers.file(file_root=folder / f"class{n}") for n in (0, 2)]
    else:
        sources = [stoker.dynamic.readers.File(file_root=folder / f"class{n}") for n in (0, 2)]
    return fn.readers.mix(sources=sources, ratios=[1, 2], num_samples=9, seed=3)


CASES = {
    "readers.mix": (None, mixed),
    **dict.fromkeys(["_switch", "_rejoin", "_table_row"], (EMPTY, switching)),
    **dict.fromkeys(["_branch", "_merge", "_split", "_truth"], (EMPTY, branching)),
    "_arithmetic": (EMPTY, lambda x: (x - np.float32([1, 2, 3])) * fraction(fn) + x),
    "_subscript": (EMPTY, lambda x: x[fn.random.coin_flip() :, ::-2, 0]),
    "_constant": (None, lambda _: fn.flip(np.arange(12, dtype=np.uint8).reshape(2, 2, 3))),
    "_to_cpu": (EMPTY, lambda x: fn.flip(fn.flip(x.gpu()).cpu(), vertical=1)),
    "_to_gpu": (EMPTY, lambda x: x.gpu()),
    "cast": (EMPTY, lambda x: fn.cast(x, dtype=types.FLOAT16)),
    "constant": (
        None,
        lambda _: fn.constant(idata=[1, 2], shape=[2, 1], dtype=types.UINT8, layout="HW"),
    ),
    "crop": (EMPTY, lambda x: fn.crop(x, **fitting())),
    "crop_mirror_normalize": (
        EMPTY,
        lambda x: fn.crop_mirror_normalize(x, std=fraction(fn), **fitting()),
    ),
    "decoders.image": (FILES, fn.decoders.image),
    "decoders.image_crop": (
        FILES,
        lambda x: fn.decoders.image_crop(x, crop=[1, 1], crop_pos_y=fraction(fn)),
    ),
    "decoders.image_random_crop": (FILES, fn.decoders.image_random_crop),
    "decoders.image_slice": (FILES, lambda x: fn.decoders.image_slice(x, rel_end=[0.5, 1.0])),
    "external_source": (EMPTY, lambda x: x),
    "flip": (EMPTY, lambda x: fn.flip(x, vertical=fn.random.coin_flip())),
    "get_property": (EMPTY, lambda x: fn.flip(x).property("layout")),
    "io.file.read": (PATHS, lambda x: fn.io.file.read(x)),
    "peek_image_shape": (FILES, fn.peek_image_shape),
    "random.coin_flip": (EMPTY, fn.random.coin_flip),
    "random.uniform": (None, lambda _: fn.random.uniform(shape=[3])),
    "random_resized_crop": (IMAGES, lambda x: fn.random_resized_crop(x, size=[9, 12])),
    "readers.file": (None, read),
    "resize": (IMAGES, lambda x: fn.resize(x, resize_longer=fn.random.uniform(range=[1, 50]))),
    "shapes": (EMPTY, lambda x: fn.flip(x).shape()),
}
