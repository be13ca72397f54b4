"""A data set's annotations, as a few flat arrays."""

import hashlib
from dataclasses import dataclass

import numpy as np

from stoker._core.arrays import Array
from stoker._formats.path_table import PathTable
from stoker._formats.ragged import Ragged

MOST_PIXELS = 2**31 - 1


@dataclass(frozen=True)
class Annotations:
    """Each `Ragged` has a list for each image, but `runs`. What was not asked for is None."""

    names: PathTable
    boxes: Ragged  # float32, 4 for each object
    labels: Ragged  # int32
    image_ids: Array | None = None
    sizes: Array | None = None  # height and width
    polygons: Ragged | None = None  # int32: object, first vertex, end; counted within the image
    vertices: Ragged | None = None  # float32, x and y
    encoded: Ragged | None = None  # int32: the object of each run-length mask
    runs: Ragged | None = None  # uint32, a list for each such mask: down the columns, 0 first
    keypoints: Ragged | None = None  # float32, (points, 3) for each object: x, y, visibility
    class_names: tuple[str, ...] | None = None  # by label
    stated_sizes: Array | None = None  # height and width; zeros where the annotations have none
    is_relative: bool = False  # whether coordinates are shares of those

    def __len__(self) -> int:
        return len(self.names)

    def digest(self) -> str:
        digest = hashlib.sha256(self.names.digest)
        digest.update(self.labels.bounds.astype("<i8").tobytes())
        digest.update(self.labels.items.astype(np.dtype("<i4")).tobytes())
        return digest.hexdigest()[:16]

    def contents(self) -> str:
        """Returns a digest of the geometry, which may be redrawn while the labels stay."""
        digest = hashlib.sha256()
        for lists in filter(None, (self.boxes, self.vertices, self.runs, self.keypoints)):
            digest.update(lists.items.astype(lists.items.dtype.newbyteorder("<")).tobytes())
        return digest.hexdigest()

    @property
    def aspect_ratios(self) -> Array | None:
        """Width over height; not a number where the annotations state no size."""
        sizes = self.sizes if self.stated_sizes is None else self.stated_sizes
        return None if sizes is None else sizes[:, 1] / np.where(sizes[:, 0], sizes[:, 0], np.nan)
