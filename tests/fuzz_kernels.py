"""Feeds the JPEG kernels damaged files. Run it with STOKER_CHECK_BOUNDS=1 and a number of files."""

import ctypes
import sys
from collections import Counter

import numpy as np
from jpeg_writer import write_jpeg
from PIL import Image
from support import encode, picture

from stoker._core.kernel import table_of
from stoker._features.images.kernels import (
    DECODE,
    DECODE_JPEG_KERNEL,
    GRAY,
    READ_JPEG_HEADER_KERNEL,
    RGB,
    YCBCR,
)
from stoker._jit.loading import load
from stoker._jit.records import ABORTED, CUT_SHORT, DECLINED, DONE, MAX_OPERANDS, UINT8

_LARGEST = 4 << 20


def originals():
    exif = Image.Exif()
    exif[0x0112] = 6
    for seed in range(6):
        options = {
            "subsampling": seed % 3,
            "optimize": seed < 3,
            "progressive": seed in (0, 2, 5),
            "restart_marker_blocks": seed % 2 * 2,
        }
        yield encode(
            picture(9 + 7 * seed, 50 - 8 * seed, 3 if seed else 1, seed), exif=exif, **options
        )
    for seed, luma in enumerate([(1, 2), (4, 2), (3, 1), (2, 2)]):
        yield write_jpeg(picture(33, 35), [luma, (1, 1), (1, 1)], seed % 2, seed)


def mutated(file, rng):
    data = bytearray(file)
    for _ in range(rng.integers(0, 5)):
        markers = [i for i in range(len(data)) if data[i] == 0xFF] or [0]
        at = rng.choice([rng.integers(len(data) + 1), rng.choice(markers) + rng.integers(20)])
        size = rng.choice([1, 1, 1, 2, 40, 10_000])
        filler = bytes([rng.choice([0, 1, 0x11, 0x22, 0x44, 0xD0, 0xFF])]) * min(size, 300)
        replacement = [b"", filler, filler, rng.bytes(len(filler)), rng.bytes(1)][rng.integers(5)]
        data[at : at + size * rng.choice([0, 1, 1, 1])] = replacement
    return np.frombuffer(data, np.uint8)


def call(kernel, row, target, source):
    operands = np.zeros((MAX_OPERANDS, 2), np.int64)
    operands[:2] = [(array.ctypes.data, array.nbytes) for array in (target, source)]
    workspace = np.zeros(2, np.int64)
    status = load(kernel).call(*(array.ctypes.data for array in (row, operands, workspace)))
    ctypes.pythonapi.PyMem_RawFree(ctypes.c_void_p(int(workspace[0])))
    return status


def decode(file, rng):
    header = np.zeros(5, np.int64)
    if (status := call(READ_JPEG_HEADER_KERNEL, header, header, file)) != DONE:
        return status
    sizes = header[1::-1] if header[3] >= 5 else header[:2]
    extent = sizes if rng.random() < 0.4 else rng.integers(0, sizes + 1)
    extent = extent if extent.prod() < _LARGEST else np.minimum(extent, 64)
    colours = rng.choice([RGB, RGB, GRAY, YCBCR])
    channels = 1 if colours == GRAY else 3
    (top, left), (height, width) = rng.integers(0, sizes - extent + 1), extent
    window = {"top": top, "left": left, "height": height, "width": width, "channels": channels}
    row = table_of(DECODE, 1, **window, orientation=header[3], colours=colours, type=UINT8)
    return call(DECODE_JPEG_KERNEL, row, np.empty(extent.prod() * channels, np.uint8), file)


if __name__ == "__main__":
    rng, files = np.random.default_rng(0), list(originals())
    statuses = Counter(
        decode(mutated(files[i % len(files)], rng), rng) for i in range(int(sys.argv[1]))
    )
    print(*(statuses[status] for status in (ABORTED, DONE, DECLINED, CUT_SHORT)))
