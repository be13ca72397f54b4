"""PBM, PGM and PPM, in binary or as text. They are bare arrays, so NumPy reads them."""

import math
import re
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._features.images.formats import colour
from stoker._features.images.formats.model import CutShortError, Header, PixelRequest, Raster

SIGNATURE = re.compile(rb"P[1-6][\s#]")

_COMMENT = re.compile(rb"#[^\r\n]*+")
_NUMBER = re.compile(rb"(?:\s|%b)++(\d{1,10})(?=[\s#])" % _COMMENT.pattern)
_TEXT_BITMAP, _BINARY_BITMAP = 1, 4


class _Pnm(NamedTuple):
    kind: int
    shape: tuple[int, int, int]
    peak: int
    start: int


def _parse(file: bytes) -> _Pnm:
    kind, end = int(file[1:2]), 2
    numbers = [0, 0, 1]
    for index in range(2 if kind in (_TEXT_BITMAP, _BINARY_BITMAP) else 3):
        if not (found := _NUMBER.match(file, end)):
            raise ValueError("its header is malformed or cut short")
        numbers[index], end = int(found[1]), found.end()
    width, height, peak = numbers
    if not 0 < peak < 2**16:
        raise ValueError(f"its largest value must be from 1 to 65535, not {peak}")
    if comment := _COMMENT.match(file, end):
        end = comment.end()
    return _Pnm(kind, (height, width, 3 if kind % 3 == 0 else 1), peak, end + 1)


def read_header(file: bytes) -> Header:
    return Header(*_parse(file).shape)


def decode(file: bytes, request: PixelRequest) -> Raster:
    kind, shape, peak, start = _parse(file)
    body, dtype = file[start:], np.dtype(np.uint8 if peak < 256 else np.uint16)
    if kind == _BINARY_BITMAP:
        rows = _first(np.frombuffer(body, np.uint8), (shape[0], -(-shape[1] // 8)))
        values = np.unpackbits(rows, axis=1, count=shape[1])
    elif kind > _BINARY_BITMAP:
        values = np.frombuffer(body, dtype.newbyteorder(">"), len(body) // dtype.itemsize)
    elif kind == _TEXT_BITMAP:
        values = np.frombuffer(b"".join(_COMMENT.sub(b"", body).split()), np.uint8) - ord("0")
    else:
        words = _COMMENT.sub(b"", body).split()[: math.prod(shape)]
        values = np.array([int(word) for word in words])
    values = _first(values.ravel(), shape)
    if values.min() < 0 or values.max() > peak:
        raise ValueError(f"it has values outside the range that its header states, 0 to {peak}")
    samples = values.astype(dtype, copy=False)
    if kind in (_TEXT_BITMAP, _BINARY_BITMAP):
        return Raster((1 - samples) * (1 if request.wants_ids else 255))  # the file's 1 is black
    return Raster(samples, peak, colour.LUMA_14_BITS)


def _first(values: Array, shape: tuple[int, ...]) -> Array:
    if len(values) < math.prod(shape):
        raise CutShortError
    return values[: math.prod(shape)].reshape(shape)
