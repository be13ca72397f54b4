"""Resampling volumes by their affines, and cutting patches from them."""

from typing import Any

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.provenance import holds_ids
from stoker._compute.tabled import Tabled, converted
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import DALIInterpType
from stoker._core.errors import SampleError, require
from stoker._core.kernel import table_of
from stoker._core.operator import Operator, Seeded
from stoker._core.schema import REQUIRED, Input, Needs, option
from stoker._features.detection.kernels import PICK_PIXEL_KERNEL, PIXEL_SEARCH
from stoker._features.volumes.grids import DIRECTIONS, Grid, grid_for
from stoker._features.volumes.kernels import SAMPLE_KERNEL
from stoker._features.volumes.plans import patches_of, resampled, spatial_axes
from stoker._jit.records import TYPE_CODES

_FILTERS = DALIInterpType.INTERP_NN, DALIInterpType.INTERP_LINEAR
_MOST_PATCHES = 4096


def _orientation(value: Any) -> str:
    text = argtypes.TEXT.parse(value)
    if sorted(DIRECTIONS.find(letter) // 2 for letter in text) != [0, 1, 2]:
        raise ValueError(f"must have one of L and R, of P and A, and of I and S, got {text!r}")
    return text


def _check_for_each_axis(name: str, values: list[Any] | None) -> None:
    if values is not None and (
        len(values) not in (1, 3) or not all(0 < it < 2**31 for it in values)
    ):
        raise ValueError(f"`{name}` must be one or three positive numbers, got {values}")


class ResampleVolume(Operator, name="resample_volume"):
    """Gives volumes an orientation and a spacing, as MONAI's `Orientation` and `Spacing` do.

    Returns the volumes and their new affines. Axes are only reordered and flipped, so an oblique
    volume stays oblique. Nothing is smoothed, and the border's values continue outwards. DALI lacks
    this operator.
    """

    kernels = (SAMPLE_KERNEL,)
    inputs = (
        Input("input", "Volumes: DHW, DHWC or CDHW. Without a layout, a fourth axis is C."),
        Input("affine", "The 4×4 matrix from the spatial indices to the world.", needs=Needs.DATA),
    )

    spacing = option(
        argtypes.FLOATS,
        None,
        "The voxels' size in the affine's units: for all axes, or for each once it is oriented.",
    )
    orientation = option(
        argtypes.ArgType("str", _orientation),
        None,
        "Where each axis should run to, such as 'RAS' for right, anterior and superior.",
    )
    interp_type = option(
        argtypes.INTERP_TYPE,
        None,
        "Linear, which gives FLOAT, or nearest, which keeps the type. By default masks and types "
        "that only ids have take the nearest voxel.",
    )

    @property
    def output_count(self) -> int:
        return 2

    def validate(self) -> None:
        if self.spacing is None and self.orientation is None:
            raise ValueError("one of `spacing` and `orientation` is required")
        _check_for_each_axis("spacing", self.spacing)
        if self.interp_type not in (None, *_FILTERS):
            raise ValueError(f"`interp_type` must be nearest or linear, got {self.interp_type!r}")

    def plan(self, volumes: Value, affines: HostBatch) -> tuple[Value, ...]:
        shapes = volumes.shapes[:, spatial_axes(volumes)]
        require(shapes > 0, lambda i: f"a volume of shape {shapes[i].tolist()} is empty")
        grids: list[Grid] = []
        try:
            for shape, affine in zip(shapes, affines.samples(), strict=True):
                if affine.shape != (4, 4):
                    raise ValueError(f"the affine must have the shape (4, 4), got {affine.shape}")
                grids.append(grid_for(shape, affine.astype(float), self.orientation, self.spacing))
        except ValueError as error:
            raise SampleError(len(grids), str(error)) from None
        is_linear = self.interp_type == DALIInterpType.INTERP_LINEAR or (
            self.interp_type is None and not holds_ids(volumes)
        )
        new_affines = HostBatch.of_array(np.array([it.affine for it in grids]), "", affines.sources)
        return resampled(volumes, grids, is_linear), new_affines


class RandomPatches(Seeded, name="random_patches"):
    """Cuts several random patches from each volume, and the same ones from its labels.

    Returns an output for each input, with the layout FCDHW: patches, channels and the spatial axes.
    Directly after `readers.nifti` or `resample_volume`, only the patches' voxels are computed. DALI
    lacks this operator.
    """

    kernels = (SAMPLE_KERNEL,)
    inputs = (Input("input", "Volumes of one spatial shape: DHW, DHWC or CDHW.", repeats=True),)

    size = option(argtypes.INTS, REQUIRED, "A patch's extent: for all axes, or for each.")
    count = option(argtypes.between(1, _MOST_PATCHES), 1, "The patches from each volume.")
    foreground = option(
        argtypes.SHARE,
        0.0,
        "The chance that a patch is centred on a random voxel that is above zero in the last "
        "input, if there is one. It is then moved to lie inside the volume.",
    )

    @property
    def output_count(self) -> int:
        return self.input_count

    def validate(self) -> None:
        _check_for_each_axis("size", self.size)

    def plan(self, *volumes: Value) -> tuple[Value, ...]:
        each = np.stack([it.shapes[:, spatial_axes(it)] for it in volumes], 1)
        shapes, size = each[:, 0], np.broadcast_to(self.size, 3)
        require(each == each[:, :1], lambda i: f"the inputs differ in shape: {each[i].tolist()}")
        require(
            shapes >= size,
            lambda i: (
                f"a volume of shape {shapes[i].tolist()} is smaller than a patch, {size.tolist()}; "
                "enlarge it with `fn.pad`"
            ),
        )
        draws = self.streams().uniform(4 * self.count).reshape(-1, self.count, 4)
        room = (shapes - size)[:, None]
        starts = (draws[..., :3] * (room + 1)).astype(np.int64)
        if (is_centred := draws[..., 3] < self.foreground).any():
            centred = self._centres(volumes[-1], is_centred) - size // 2
            starts = np.where(is_centred[..., None], centred.clip(0, room), starts)
        return tuple(patches_of(it, starts, size) for it in volumes)

    def _centres(self, labels: Value, is_wanted: Array) -> Array:
        """Returns a voxel for each patch: of the foreground, where that is wanted."""
        is_searchable = labels.dtype in (np.uint8, np.int16, np.int32)
        masks = self.iteration.compute(
            labels if is_searchable else converted(labels, np.dtype(np.float32))
        )
        low = 1 if is_searchable else np.finfo(np.float32).tiny
        high = np.iinfo(masks.dtype.name).max if is_searchable else np.inf
        shapes, searches = masks.shapes, []
        for patch, wanted in enumerate(is_wanted.T):
            table = table_of(PIXEL_SEARCH, len(masks), low=low, high=high, wants_foreground=wanted)
            table["key"] = self.streams().fork(patch).keys.view(np.int64)
            table["type"] = TYPE_CODES[masks.dtype]
            searches.append(Tabled(PICK_PIXEL_KERNEL, table, [masks], np.int64, shapes[:, :0]))
        self.iteration.store(searches)
        voxels = np.stack([self.iteration.compute(it).array() for it in searches], 1)
        indices = voxels[..., None] // numpy_eval.strides_of(shapes)[:, None] % shapes[:, None]
        return indices[..., spatial_axes(masks)]
