"""Operators that run the user's code."""

from cases import EMPTY, IMAGES
from stoker import fn, types

ITEMS = [(IMAGES[index % 4], index) for index in range(10)]


def invert(target, source):
    for y in range(source.shape[0]):
        for x in range(source.shape[1]):
            for channel in range(source.shape[2]):
                target[y, x, channel] = 255 - source[y, x, channel]


def with_numba(x):
    forms = {"in_types": [types.UINT8], "out_types": [types.UINT8], "ins_ndim": 3, "outs_ndim": 3}
    grid = {"blocks": [1, 1, 1], "threads_per_block": [1, 1, 1]}
    return fn.experimental.numba_function(fn.flip(x), run_fn=invert, **forms, **grid)


def swapped(x):
    return fn.python_function(x, fn.flip(x), function=lambda a, b: (b, a), num_outputs=2)


CASES = {
    "dl_tensor_python_function": (
        EMPTY,
        lambda x: fn.dl_tensor_python_function(fn.flip(x), function=list, output_layouts="HWC"),
    ),
    "experimental.numba_function": ([image[:3, :4] for image in EMPTY], with_numba),
    "python_function": (EMPTY, lambda x: tuple(swapped(x))),
    "readers.dataset": (
        None,
        lambda _: tuple(fn.readers.dataset(dataset=ITEMS, num_outputs=2, random_shuffle=True)),
    ),
}
