"""Work that a library does for each sample, on the pool's threads."""

from collections.abc import Callable, Sequence

from stoker._core.arrays import Array, DType
from stoker._core.batch import Sources
from stoker._plans.plan import Allocate, Plan, Step, Window


class ByLibrary(Plan):
    """`fill` gets a sample's index and its output, as an array. It should release the GIL."""

    def __init__(
        self,
        fill: Callable[[int, Array], None],
        dtype: DType,
        shapes: Array,
        layout: str = "",
        sources: Sources | None = None,
    ) -> None:
        self._fill, self.dtype, self.shapes = fill, dtype, shapes
        self.layout, self.sources = layout, sources

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        fill, dtype, shapes = self._fill, self.dtype, self.shapes

        def run(sample: int, operands: Sequence[Array]) -> None:
            fill(sample, operands[0].view(dtype).reshape(shapes[sample]))

        return Step(None, fallback=run)
