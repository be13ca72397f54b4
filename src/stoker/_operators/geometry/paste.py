"""Pasting images on a canvas."""

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.compose.plan import Piece, composed, for_all
from stoker._compute.copy.plan import Copy
from stoker._compute.provenance import pasted_sources
from stoker._compute.views import take_samples
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import of_sample, require
from stoker._core.operator import Operator
from stoker._core.plan import Window
from stoker._core.scalars import saturate
from stoker._core.schema import REQUIRED, Argument, Input, option, per_sample, ragged

_LARGEST_SIDE = 2**31


class Paste(Operator, name="paste"):
    """Puts each image on a larger canvas of one colour."""

    inputs = (Input("input", "Images.", ("HWC",)),)

    ratio = per_sample(argtypes.FLOAT, REQUIRED, "The canvas's size over the image's; at least 1.")
    fill_value = option(argtypes.INTS, REQUIRED, "The colour: one value, or one for each channel.")
    n_channels = option(
        argtypes.at_least(1), 3, "If given, the images must have this many channels."
    )
    min_canvas_size = per_sample(argtypes.FLOAT, 0.0, "The least height and width of the canvas.")
    paste_x = per_sample(argtypes.FLOAT, 0.5, "From 0 at the left edge to 1 at the right.")
    paste_y = per_sample(argtypes.FLOAT, 0.5, "From 0 at the top edge to 1 at the bottom.")

    def plan(self, images: Value) -> Value:
        sizes, channels = images.shapes[:, :2], images.shapes[:, 2]
        if "n_channels" in self.given:
            require(
                channels == self.n_channels,
                lambda i: f"`n_channels` is {self.n_channels}, but the image has {channels[i]}",
            )
        count = len(self.fill_value)
        require(
            (channels == count) | (count == 1),
            lambda i: f"`fill_value` has {count} values for {channels[i]} channels",
        )
        require(self.ratio >= 1, lambda i: f"`ratio` is {of_sample(self.ratio, i)}, not at least 1")
        position = np.column_stack(np.broadcast_arrays(self.paste_y, self.paste_x))
        require(
            (position >= 0) & (position <= 1),
            lambda i: f"`paste_y` and `paste_x` must be from 0 to 1, got {of_sample(position, i)}",
        )
        scaled = sizes.astype(np.float32) * self.ratio[:, None]
        canvas = np.maximum(scaled, self.min_canvas_size[:, None])
        require(canvas < _LARGEST_SIDE, lambda i: f"a canvas cannot have the size {canvas[i]}")
        start, shapes = Window.whole(images.shapes.copy())
        shapes[:, :2] = np.maximum(canvas, sizes)
        room = shapes[:, :2] - sizes
        start[:, :2] = np.minimum(position * room.astype(np.float32), room)
        colour = for_all(saturate(np.array([self.fill_value]), images.dtype), len(images))
        pieces = [Piece(colour, Window.whole(shapes)), Piece(images, Window(start, images.shapes))]
        return composed(pieces, shapes, images.layout)


def _regions(kind: argtypes.ArgType[object], doc: str) -> Argument[HostBatch | None]:
    argument = ragged(argtypes.array_of(kind), doc)
    argument.per_frame = True
    return argument


class MultiPaste(Operator, name="multi_paste"):
    """Pastes regions on a canvas of zeros, one after another.

    The regions come from each of several inputs or, with `in_ids`, from samples of one batch. Each
    argument that describes them has a row of (H, W) for each region.
    """

    inputs = (Input("inputs", "Images or frames of one type.", ("HWC", "FHWC"), repeats=True),)

    in_ids = ragged(argtypes.INTS, "The sample of the batch that each region comes from.")
    in_anchors = _regions(
        argtypes.INT, "Where each region starts in its image; by default, at zero."
    )
    in_anchors_rel = _regions(argtypes.FLOAT, "`in_anchors`, in shares of the image's size.")
    shapes = _regions(argtypes.INT, "Each region's size; by default, up to the image's edges.")
    shapes_rel = _regions(argtypes.FLOAT, "`shapes`, in shares of the image's size, rounded up.")
    out_anchors = _regions(
        argtypes.INT, "Where each region goes on the canvas; by default, to zero."
    )
    out_anchors_rel = _regions(argtypes.FLOAT, "`out_anchors`, in shares of the canvas's size.")
    output_size = per_sample(
        argtypes.INTS, None, "The canvas's (H, W) or (H, W, C); by default, the images'."
    )
    dtype = option(argtypes.ELEMENT_TYPE, None, "The output's type; by default, the input's.")

    is_samplewise = False  # `in_ids` and the default size look across the batch

    def validate(self) -> None:
        for name in ("in_anchors", "shapes", "out_anchors"):
            self.forbid_together(name, f"{name}_rel")
        if "in_ids" in self.given and self.input_count > 1:
            raise ValueError("with `in_ids` there must be one input")

    def plan(self, *batches: Value) -> Value:
        if len({(batch.dtype, batch.layout) for batch in batches}) > 1:
            raise ValueError("the inputs must have one type and layout")
        images, counts = self._images(batches)
        shapes, area = self._canvas(batches, images[0]), np.s_[:, -3:-1]
        sizes = np.empty((len(shapes), len(images), 2), np.int64)
        for number, image in enumerate(images):
            sizes[:, number] = image.shapes[area]
        canvas_size, zeros = shapes[:, None, -3:-1], sizes - sizes
        is_used = np.arange(len(images)) < counts[:, None]
        anchors = self._pairs("in_anchors", sizes, counts, zeros)
        extents = self._pairs("shapes", sizes, counts, sizes - anchors) * is_used[..., None]
        places = self._pairs("out_anchors", canvas_size, counts, zeros)
        _require_inside("image", anchors, extents, sizes)
        _require_inside("canvas", places, extents, canvas_size)

        zero = HostBatch.of_array(np.zeros(len(shapes), batches[0].dtype))
        pieces = [Piece(zero, Window.whole(shapes))]
        for number, image in enumerate(images):
            _require_alike(image, shapes, is_used[:, number])
            start, extent = Window.whole(shapes.copy())
            anchor = start.copy()
            start[area], extent[area] = places[:, number], extents[:, number]
            anchor[area] = anchors[:, number]
            pieces.append(Piece(image, Window(start, extent), anchor))
        canvas = composed(pieces, shapes, batches[0].layout)
        canvas.sources = pasted_sources(images, counts)
        return canvas if self.dtype is None else Copy(canvas, dtype=self.dtype)

    def _images(self, batches: tuple[Value, ...]) -> tuple[list[Value], Array]:
        """A batch for each region, and each sample's number of regions."""
        size = len(batches[0])
        if self.in_ids is None:
            return list(batches), np.full(size, len(batches))
        ids, counts = (
            v if len(v) == size else v.repeat(size, 0) for v in numpy_eval.padded(self.in_ids)
        )
        sequence_of = self.iteration.sequence_of
        firsts = np.arange(size) if sequence_of is None else np.unique(sequence_of, True)[1]
        require(
            (ids >= 0) & (ids < len(firsts)),
            lambda i: f"`in_ids` must be from 0 to {len(firsts) - 1}, got {ids[i, : counts[i]]}",
        )
        ids = ids.astype(np.int64) if ids.size else np.zeros((size, 1), np.int64)
        if sequence_of is not None:  # the same frame of the other sequence
            lengths = np.bincount(sequence_of)
            is_unused = np.arange(ids.shape[1]) >= counts[:, None]
            ids = np.where(is_unused, sequence_of[:, None], ids)
            require(
                lengths[ids] == lengths[sequence_of, None],
                lambda _: "sequences that are pasted together must have one length",
            )
            ids = firsts[ids] + (np.arange(size) - firsts[sequence_of])[:, None]
        stored = self.iteration.store(batches)
        return [take_samples(stored, column) for column in ids.T], counts

    def _canvas(self, batches: tuple[Value, ...], first: Value) -> Array:
        shapes, size = first.shapes.copy(), self.output_size
        if size is None:
            if any((batch.shapes[:, -3:-1] != shapes[0, -3:-1]).any() for batch in batches):
                raise ValueError("`output_size` is required, since the images differ in size")
            return shapes
        if size.shape[1] not in (2, 3):
            raise ValueError(f"`output_size` must have 2 or 3 values, got {size.shape[1]}")
        require(
            size[:, 2:] == shapes[:, -1:],
            lambda i: f"`output_size` is {of_sample(size, i)}, for {shapes[i, -1]} channels",
        )
        require(size >= 0, lambda i: f"`output_size` cannot be {of_sample(size, i)}")
        shapes[:, -3:-1] = size[:, :2]
        return shapes

    def _pairs(self, name: str, sizes: Array, counts: Array, default: Array) -> Array:
        """Returns an argument or its relative variant in pixels, as (samples, most regions, 2)."""
        is_relative = f"{name}_rel" in self.given
        given = getattr(self, f"{name}_rel" if is_relative else name)
        if given is None:
            return default
        rows, lengths = numpy_eval.padded(given)
        require(
            lengths == 2 * counts,
            lambda i: f"`{name}` has {of_sample(lengths, i)} values for {counts[i]} regions",
        )
        values = np.zeros(default.shape, np.float32 if is_relative else np.float64)
        values[:, : rows.shape[1] // 2] = rows.reshape(len(rows), rows.shape[1] // 2, 2)
        values = values * sizes.astype(np.float32) if is_relative else values
        require(
            np.abs(values) < _LARGEST_SIDE, lambda i: f"`{name}` cannot be {values[i].tolist()}"
        )
        return (np.ceil(values) if name == "shapes" else values).astype(np.int64)


def _require_inside(what: str, start: Array, extent: Array, limit: Array) -> None:
    require(
        (start | extent | (limit - start - extent)) >= 0,
        lambda i: (
            f"regions at {start[i].tolist()} with sizes {extent[i].tolist()} must fit in the "
            f"{what}, whose size is {limit[i].tolist()}"
        ),
    )


def _require_alike(image: Value, shapes: Array, is_used: Array) -> None:
    others = [*range(image.ndim - 3), -1]
    require(
        (image.shapes == shapes).take(others, 1) >= is_used[:, None],
        lambda i: (
            "images that are pasted together must have the same channels and frames, got "
            f"{image.shapes[i].tolist()} for a canvas of {shapes[i].tolist()}"
        ),
    )
