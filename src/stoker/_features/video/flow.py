"""Optical flow, by OpenCV's dense inverse search."""

from typing import Any

import numpy as np

from stoker._compute.calls.plan import ByLibrary
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import DALIImageType
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs, option
from stoker._util.lazy import import_extra

# Smaller frames are padded, since the search reads out of bounds if its pyramid is too shallow.
_SMALLEST = 128
_LARGEST = 32766  # OpenCV's limit for warping
_CHANNELS = {DALIImageType.RGB: 3, DALIImageType.BGR: 3, DALIImageType.GRAY: 1}


def _opencv() -> Any:
    return import_extra("cv2", "flow", "optical flow")


class OpticalFlow(Operator, name="optical_flow"):
    """The motion from each frame to the next, as float32 (x, y) in pixels of the input.

    The output has the shape (F - 1, H / output_grid, W / output_grid, 2), rounded up. It is found
    on the host by OpenCV's DIS, a different algorithm from that of DALI, which uses NVIDIA's
    hardware; the vectors are alike in meaning and not in value.
    """

    inputs = (
        Input("frames", "Clips of uint8, with at least two frames.", ("FHWC",), Needs.DATA),
        Input(
            "hints",
            "A guess at the output, with a vector for each cell of `hint_grid`.",
            ("FHWC",),
            Needs.DATA,
            optional=True,
        ),
    )

    output_grid = option(
        argtypes.INT, 4, "A vector is the mean of a square of 1, 2 or 4 pixels a side."
    )
    hint_grid = option(argtypes.INT, 4, "The side of a cell in the hints: 1, 2, 4 or 8.")
    enable_external_hints = option(argtypes.BOOL, False, "Start the search from the second input.")
    enable_temporal_hints = option(
        argtypes.BOOL, False, "Without external hints, start from the motion of the frame before."
    )
    preset = option(argtypes.FLOAT, 0.0, "0 is the most exact, 0.5 faster, and 1 the fastest.")
    image_type = option(argtypes.IMAGE_TYPE, DALIImageType.RGB, "The input's: RGB, BGR or GRAY.")

    is_samplewise = False  # it holds the decoded clips of a whole batch

    def validate(self) -> None:
        choices = {"output_grid": (1, 2, 4), "hint_grid": (1, 2, 4, 8)}
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise ValueError(f"`{name}` must be one of {allowed}, got {getattr(self, name)}")
        if not 0 <= self.preset <= 1:
            raise ValueError(f"`preset` must be from 0 to 1, got {self.preset}")
        if self.image_type not in _CHANNELS:
            raise ValueError(f"`image_type` must be RGB, BGR or GRAY, got {self.image_type.name}")
        if self.enable_external_hints != (self.input_count == 2):
            raise ValueError("`enable_external_hints` and a second input go together")

    def prepare(self, max_batch_size: int) -> None:
        _opencv()

    def plan(self, clips: HostBatch, hints: HostBatch | None = None) -> Value:
        if clips.dtype != np.uint8:
            raise TypeError(f"the frames must be uint8, got {clips.dtype}")
        shapes, channels = clips.shapes, _CHANNELS[self.image_type]
        require(
            (shapes >= [2, 1, 1, channels]) & (shapes <= [2**62, _LARGEST, _LARGEST, channels]),
            lambda i: (
                f"a clip must have at least 2 frames, sides from 1 to {_LARGEST}, and {channels} "
                f"channels for {self.image_type.name}; got the shape {shapes[i].tolist()}"
            ),
        )
        if hints is not None:
            needed, given = _field_shapes(shapes, self.hint_grid), hints.shapes
            require(
                (given == needed) | (given == needed + np.array([1, 0, 0, 0])),
                lambda i: (
                    f"the hints must have shape {needed[i].tolist()}, got {given[i].tolist()}"
                ),
            )
        search = _Search(self)

        def fill(sample: int, target: Array) -> None:
            search.run(
                clips.sample(sample), None if hints is None else hints.sample(sample), target
            )

        fields = _field_shapes(shapes, self.output_grid)
        return ByLibrary(fill, np.dtype(np.float32), fields, "FHWC", clips.sources)


def _field_shapes(shapes: Array, grid: int) -> Array:
    return np.column_stack([shapes[:, 0] - 1, -(-shapes[:, 1:3] // grid), np.full(len(shapes), 2)])


class _Search:
    """Runs the search. It copies the settings, so as not to hold the operator and its batch."""

    def __init__(self, operator: OpticalFlow) -> None:
        self._cv = cv = _opencv()
        speed = ("MEDIUM", "FAST", "ULTRAFAST")[int(2 * operator.preset + 0.5)]
        self._preset = getattr(cv, f"DISOPTICAL_FLOW_PRESET_{speed}")
        self._to_grey = getattr(cv, f"COLOR_{operator.image_type.name}2GRAY", None)
        self._grid, self._hint_grid = operator.output_grid, operator.hint_grid
        self._is_temporal = operator.enable_temporal_hints

    def run(self, clip: Array, hints: Array | None, target: Array) -> None:
        rows, columns = target.shape[1:3]
        height, width = rows * self._grid, columns * self._grid
        size = max(height, _SMALLEST), max(width, _SMALLEST)
        search, flow, earlier = self._cv.DISOpticalFlow_create(self._preset), None, None
        for index, frame in enumerate(clip):
            grey = (
                frame[..., 0] if self._to_grey is None else self._cv.cvtColor(frame, self._to_grey)
            )
            later = _extended(grey, size)
            if earlier is not None:
                if hints is not None:
                    flow = self._guess(hints[index - 1], size)
                elif not self._is_temporal:
                    flow = None
                flow = search.calc(earlier, later, flow)
                target[index - 1] = self._cv.resize(
                    flow[:height, :width], (columns, rows), interpolation=self._cv.INTER_AREA
                )
            earlier = later

    def _guess(self, hint: Array, size: tuple[int, int]) -> Array:
        vectors = np.nan_to_num(hint.astype(np.float64)).clip(-max(size), max(size))
        dense = vectors.astype(np.float32).repeat(self._hint_grid, 0).repeat(self._hint_grid, 1)
        return _extended(dense[: size[0], : size[1]], size)


def _extended(image: Array, size: tuple[int, int]) -> Array:
    margins = [(0, size[0] - image.shape[0]), (0, size[1] - image.shape[1]), (0, 0)]
    return np.ascontiguousarray(np.pad(image, margins[: image.ndim], "edge"))
