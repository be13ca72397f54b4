"""Batches of images with one of a few sizes, each close to its own aspect ratio."""

from contextlib import suppress
from typing import Any

import numpy as np

from stoker._compute.resample.plan import spatial_sizes
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.errors import of_sample, require
from stoker._core.schema import REQUIRED, Input, option, per_sample
from stoker._features.images import formats
from stoker._features.images.decoders import FIRST_SIDEWAYS
from stoker._io import index_cache, storage
from stoker._operators.geometry.sizing import LARGEST_SIZE, Resampling
from stoker._operators.readers.base import ListedFiles
from stoker._operators.readers.batch_samplers import Buckets
from stoker._stream.reader import ReaderOperator

_HEADER_BYTES = 1 << 16, -1  # most headers lie within the first
_UNREADABLE = storage.Status(0, "unreadable")


def _sizes(value: Any) -> list[list[int]]:
    """Returns the sizes from the tallest to the widest."""
    sizes = [argtypes.list_of(argtypes.between(1, LARGEST_SIZE)).parse(it) for it in value]
    if {*map(len, sizes)} != {2} or len({width / height for height, width in sizes}) < len(sizes):
        raise ValueError(f"must be pairs of a height and a width, no two of one shape, got {value}")
    return sorted(sizes, key=lambda size: size[1] / size[0])


_SIZES = argtypes.ArgType("list of (height, width)", _sizes)


def _boundaries(sizes: list[list[int]]) -> Array:
    """Returns the aspect ratios at which the next size becomes the nearest."""
    ratios = np.array([width / height for height, width in sizes])
    return np.sqrt(ratios[:-1] * ratios[1:])


class SizeBuckets(Buckets):
    """A `batch_sampler` that puts images together which `fn.resize_to_bucket` makes one size.

    The aspect ratios come from the files' headers, which are read once and cached.

    Parameters
    ----------
    sizes
        The (height, width) of each bucket; or the side of a square, for all sizes that have up to
        its area and sides that are multiples of `multiple`, to a ratio of `max_ratio`.
    max_samples
        The most in a batch; by default, the pipeline's batch size.
    aspect_ratios
        Each record's upright width over its height, for images in archives, tables or a mix.
    """

    def __init__(
        self,
        sizes: Any,
        multiple: int = 64,
        max_ratio: float = 4.0,
        max_samples: int | None = None,
        aspect_ratios: Any = None,
    ) -> None:
        if np.ndim(sizes) == 0:
            multiple = argtypes.at_least(1).checked("multiple", multiple)
            sizes = _within(
                argtypes.at_least(multiple).checked("sizes", sizes), multiple, max_ratio
            )
        self.sizes = _SIZES.checked("sizes", sizes)
        self.aspect_ratios = None if aspect_ratios is None else np.array(aspect_ratios, np.float64)
        super().__init__("aspect_ratio", max_samples)

    def _keys(self, reader: ReaderOperator[Any], records: int) -> Array:
        if (ratios := self.aspect_ratios) is not None:
            if ratios.shape != (records,):
                raise ValueError(f"`aspect_ratios` must have a value for each of {records} records")
            for record in np.flatnonzero(~((ratios > 0) & (ratios < np.inf))):
                raise ValueError(f"`aspect_ratios` has {ratios[record]} for record {record}")
        elif isinstance(index := reader.records(), ListedFiles):
            ratios = _aspect_ratios(index)
        elif getattr(index, "aspect_ratios", None) is not None:
            ratios = super()._keys(reader, records)
        else:
            raise ValueError(
                "`SizeBuckets` reads the headers of one reader's separate files; for other data, "
                "give each record's width over its height as `aspect_ratios`"
            )
        return _boundaries(self.sizes).searchsorted(ratios)

    def _buckets(self, keys: Array, most: int) -> Array:
        return keys


def _within(side: int, multiple: int, max_ratio: float) -> list[tuple[int, int]]:
    if not argtypes.FLOAT.checked("max_ratio", max_ratio) >= 1:
        raise ValueError(f"`max_ratio` must be at least 1, got {max_ratio}")
    pairs = [
        (it, side * side // it // multiple * multiple) for it in range(multiple, side + 1, multiple)
    ]
    pairs = [(short, long) for short, long in pairs if long <= max_ratio * short]
    return list({*pairs, *(it[::-1] for it in pairs), (side // multiple * multiple,) * 2})


def _aspect_ratios(files: ListedFiles) -> Array:
    """A file that cannot be read counts as a square, and is a bad sample when its turn comes."""
    listed = list(map(files.path, range(len(files))))
    paths = list(places := {path: n for n, path in enumerate(dict.fromkeys(listed))})
    each: Any = storage.map_concurrently if files.is_remote else map

    def build(report: index_cache.Report) -> index_cache.Arrays:
        ratios: list[float] = []
        for first in range(0, len(paths), 256):
            ratios += each(_aspect_ratio, paths[first : first + 256])
            report(len(ratios) / len(paths))
        return {"ratios": np.array(ratios)}

    statuses = dict(zip(paths, each(_status, paths), strict=True))
    entry = index_cache.CacheEntry("aspect ratios 1", statuses, build, len(statuses))
    return index_cache.load([entry])[0]["ratios"][[places[it] for it in listed]]


def _status(path: str) -> storage.Status:
    with suppress(OSError):
        return storage.status(path)
    return _UNREADABLE


def _aspect_ratio(path: str) -> float:
    for size in _HEADER_BYTES:
        with suppress(OSError, ValueError), storage.open_file(path) as file:
            header = formats.read_header(np.frombuffer(file.read(size), np.uint8))
            is_sideways = header.orientation >= FIRST_SIDEWAYS
            return header.height / header.width if is_sideways else header.width / header.height
    return 1.0


class ResizeToBucket(Resampling, name="resize_to_bucket"):
    """Resizes each image to cover the size whose aspect ratio is nearest, and crops it to that.

    With `samplers.SizeBuckets`, the images of a batch get one size. DALI lacks this operator.
    """

    inputs = (Input("input", "Images.", ("HWC",)),)

    sizes = option(
        _SIZES, REQUIRED, "Each bucket's height and width, as `SizeBuckets.sizes` has them."
    )
    crop_pos = per_sample(argtypes.FLOAT, 0.5, "Of the crop, from 0 at the top or left to 1.")

    def plan(self, images: Value) -> Value:
        position = self.crop_pos
        require(
            (position >= 0) & (position <= 1),
            lambda i: f"`crop_pos` must be from 0 to 1, got {of_sample(position, i)}",
        )
        own = spatial_sizes(images).clip(1)
        sizes = np.array(self.sizes)[_boundaries(self.sizes).searchsorted(own[:, 1] / own[:, 0])]
        span = sizes * (own / sizes).min(axis=1, keepdims=True)
        start = ((own - span) * position[:, None]).astype(np.float32)
        return self.resample(
            images, start, span.astype(np.float32), sizes.astype(np.float32), False
        )
