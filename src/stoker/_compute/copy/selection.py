"""Taking evenly spaced elements, and giving the same elements another shape."""

from collections.abc import Sequence

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.copy.plan import Copy
from stoker._compute.views import view_of
from stoker._core.arrays import Array, DType
from stoker._core.batch import Stored, Value
from stoker._core.plan import Allocate, KernelStep, Plan, Window

# For each axis of a result, the axis that it was before, or None if it is new.
Axes = Sequence[int | None]


class WithAxes(Plan):
    """The elements that `inner` writes, with axes of length one dropped or added."""

    def __init__(self, inner: Plan, axes: Axes, layout: str) -> None:
        self.inner, self.axes, self.layout = inner, axes, layout
        self.inputs, self.origin = inner.inputs, inner.origin
        self.dtype, self.sources, self.device = inner.dtype, inner.sources, inner.device
        self.shapes = _rearranged(inner.shapes, axes)

    def cropped(self, window: Window) -> "WithAxes | None":
        start, extent = Window.whole(self.inner.shapes.copy())
        for place, axis in enumerate(self.axes):
            if axis is not None:
                start[:, axis], extent[:, axis] = window.start[:, place], window.extent[:, place]
            elif not window.extent[:, place].all():
                return None
        inner = self.inner.cropped(Window(start, extent))
        return None if inner is None else self.replace(inner=inner, shapes=window.extent)

    def around(self, inner: Plan) -> "WithAxes":
        """Returns this plan with `inner` replaced by a plan that has the same result."""
        return self.replace(
            inner=inner, inputs=inner.inputs, origin=inner.origin, routing=inner.routing
        )

    def footprints(self) -> tuple[Window | None, ...]:
        return self.inner.footprints()

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        return self.inner.step(stored, allocate)

    def why_declined(self, sample: int, operands: Sequence[Array]) -> str | None:
        return self.inner.why_declined(sample, operands)


class Reshaped(WithAxes):
    """The bytes that `inner` writes, with another shape or type."""

    def __init__(self, inner: Plan, shapes: Array, layout: str, dtype: DType) -> None:
        super().__init__(inner, (), layout)
        self.shapes, self.dtype = shapes, dtype

    def cropped(self, window: Window) -> None:
        return None


def relabelled(source: Value, layout: str) -> Value:
    if layout == source.layout:
        return source
    if isinstance(source, Stored):
        return source.relabelled(layout)
    return Copy(source).replace(layout=layout)


def reshaped(source: Value, shapes: Array, layout: str, dtype: DType | None = None) -> Value:
    """Returns the same bytes with other shapes: a view, or a copy that a rule can merge away."""
    dtype = source.dtype if dtype is None else dtype
    if dtype == source.dtype and np.array_equal(shapes, source.shapes):
        return relabelled(source, layout)
    # A view may start anywhere, and a GPU cannot read a misaligned element.
    if not isinstance(source, Stored) or (source.addresses % dtype.itemsize).any():
        return Reshaped(Copy(source), shapes, layout, dtype)
    view = view_of([source], shapes, source.addresses, layout, source.sources)
    view.dtype = dtype
    return view


def select(source: Value, window: Window, steps: Array, axes: Axes, layout: str) -> Value:
    """Takes `window.extent` elements along each axis, `steps` apart, from `window.start` upwards.

    A negative step reverses their order. They must be within bounds.
    """
    start, extent = window
    if isinstance(source, Stored):
        shapes, strides = _rearranged(extent, axes), numpy_eval.strides_of(source.shapes)
        first = ((start - (extent - 1) * np.minimum(steps, 0)) * strides).sum(axis=1)
        is_run = ((steps * strides == numpy_eval.strides_of(extent)) | (extent == 1)).all()
        # A view that leaves gaps between tiny samples costs its readers more than a copy does.
        leaves_gaps = len(source) > 1 and (extent != source.shapes).any()
        if (leaves_gaps or not is_run) and numpy_eval.is_tiny(source):
            elements = numpy_eval.gather(source, extent, first, steps * strides)
            return numpy_eval.ragged(elements, shapes, layout, source.sources)
        if is_run:
            return _view(source, first, shapes, layout)
    copy = Copy.strided(source, window, steps)
    return copy if list(axes) == list(range(source.ndim)) else WithAxes(copy, axes, layout)


def frame_of(sequences: Value, index: int) -> Value:
    """Returns each sample's slice at `index` of its first axis, which must be within bounds."""
    shapes, layout = sequences.shapes, sequences.layout[1:]
    if isinstance(sequences, Stored) and not numpy_eval.is_tiny(sequences):
        first = sequences.sizes // shapes[:, 0] // sequences.dtype.itemsize * index
        return _view(sequences, first, shapes[:, 1:].copy(), layout)
    window = Window.whole(shapes.copy())
    window.start[:, 0], window.extent[:, 0] = index, 1
    return select(sequences, window, np.ones_like(shapes), range(1, sequences.ndim), layout)


def _rearranged(shapes: Array, axes: Axes) -> Array:
    result = np.ones((len(shapes), len(axes)), np.int64)
    for place, axis in enumerate(axes):
        if axis is not None:
            result[:, place] = shapes[:, axis]
    return result


def _view(source: Stored, first: Array, shapes: Array, layout: str) -> Stored:
    addresses = source.addresses + first * source.dtype.itemsize
    return source.viewed(shapes, addresses, layout, source.sources)
