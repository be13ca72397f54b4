"""Facts about samples that travel with their sources: being a mask, an annotated size, a rate.

Every plan, view and copy passes its input's `sources` on, in pipelines and in dynamic mode. So a
fact that is kept there reaches the operator that needs it, whatever lies between.
"""

from collections.abc import Sequence

import numpy as np

from stoker._compute.views import ChosenSources
from stoker._core.arrays import Array
from stoker._core.batch import Sources, Value

# No decoder gives pictures of these types unless it is told to, and DALI cannot resize them.
ID_TYPES = frozenset(map(np.dtype, ("bool", "int32", "uint32", "int64", "uint64")))


class _MaskName(str):
    """The source of one mask. Its type survives when a batch is split and joined again."""


A_MASK = _MaskName("a mask")  # the source of one that has no other name


class MaskSources:
    """The sources of samples whose elements are ids."""

    def __init__(self, sources: Sources | None) -> None:
        self.sources = sources

    def __getitem__(self, sample: int) -> str:
        return _MaskName((self.sources is not None and self.sources[sample]) or A_MASK)


def are_masks(sources: Sources | None) -> bool:
    if isinstance(sources, ChosenSources):
        if sources.has_masks is None:  # kept, since branches nest these many times over
            sources.has_masks = any(are_masks(part) for _, part in sources.parts)
        return sources.has_masks
    if isinstance(sources, list | tuple):
        return _MaskName in map(type, sources)
    return isinstance(sources, MaskSources)


def holds_ids(value: Value) -> bool:
    """Whether blending the elements would invent ids."""
    return value.dtype in ID_TYPES or are_masks(value.sources)


def joint_sources(inputs: Sequence[Value]) -> Sources | None:
    """The sources of what is computed from several values. A mask and a picture give a picture."""
    known = [value.sources for value in inputs if value.sources is not None]
    masks = list(filter(are_masks, known))
    if masks and all(value.ndim < 2 or holds_ids(value) for value in inputs):
        return masks[0]
    return _with_joint_rates(next((it for it in known if it not in masks), None), inputs)


def output_sources(inputs: Sequence[Value], output: int, output_count: int) -> Sources | None:
    """The sources of an output of the user's code. Images and masks go in and out in one order."""
    if len(inputs) == output_count and any(are_masks(value.sources) for value in inputs):
        return inputs[output].sources
    return joint_sources(inputs)


def assembled_sources(parts: Sequence[Value]) -> Sources | None:
    """The sources of what holds several values' elements. With any ids among them, it is a mask."""
    known = [value.sources for value in parts if value.sources is not None]
    if (masks := next(filter(are_masks, known), None)) is not None:
        return masks
    return _with_joint_rates(known[0] if known else None, parts)


class _ListedSources:
    """Sources that name, for each sample, its first `counts` parts."""

    def __init__(self, parts: Sequence[Sources | None], counts: Array) -> None:
        self._parts, self._counts = parts, counts

    def __getitem__(self, sample: int) -> str:
        parts = self._parts[: self._counts[sample]]
        return ";".join(part[sample] for part in parts if part is not None)


def pasted_sources(parts: Sequence[Value], counts: Array) -> Sources | None:
    """Returns `assembled_sources`, but with each sample naming its first `counts` parts."""
    if (first := assembled_sources(parts)) is None:
        return None
    listed = _ListedSources([part.sources for part in parts], counts)
    return MaskSources(listed) if are_masks(first) else listed


class AnnotatedSources:
    """The sources of encoded images, with the sizes that their annotations assume.

    `sizes` has a row for each sample: the height and the width, or zeros if they are unknown, and
    whether any size with that aspect ratio will do.
    """

    def __init__(self, sources: Sources, sizes: Array) -> None:
        self.sources, self.sizes = sources, sizes

    def __getitem__(self, sample: int) -> str:
        return self.sources[sample]


def annotated_sizes(sources: Sources | None) -> Array | None:
    """The rows of `AnnotatedSources`, if any sample has one."""
    if isinstance(sources, ChosenSources):
        parts = [(count, annotated_sizes(part)) for count, part in sources.parts]
        if all(sizes is None for _, sizes in parts):
            return None
        rows = [np.zeros((n, 3), np.int64) if sizes is None else sizes for n, sizes in parts]
        return np.concatenate(rows)[sources.rows]
    return sources.sizes if isinstance(sources, AnnotatedSources) else None


MIXED_RATES = -1.0  # the rate of a sample that was made of sounds with different rates
RATE_ROUNDING = 1e-3  # rates that differ by a smaller share count as equal


class _SoundName(str):
    """The source of one sound. Its rate survives when a batch is split and joined again."""

    rate = 0.0


class SoundSources:
    """The sources of sounds, with each one's rate in hertz, or zero where that is unknown."""

    def __init__(self, sources: Sources | None, rates: Array) -> None:
        self.sources: Sources | None = (
            sources.sources if isinstance(sources, SoundSources) else sources
        )
        self.rates = rates

    def __getitem__(self, sample: int) -> str:
        name = _SoundName("" if self.sources is None else self.sources[sample])
        name.rate = float(self.rates[sample])
        return name


def _has_rates(sources: Sources | None) -> bool:
    if isinstance(sources, ChosenSources):
        if sources.has_rates is None:
            sources.has_rates = any(_has_rates(part) for _, part in sources.parts)
        return sources.has_rates
    if isinstance(sources, list | tuple):
        return _SoundName in map(type, sources)
    return isinstance(sources, SoundSources)


def sound_rates(value: Value) -> Array:
    """Returns each sample's rate in hertz: zero if it is unknown, or else perhaps `MIXED_RATES`."""
    sources = value.sources
    if isinstance(sources, SoundSources):
        return sources.rates
    if sources is None or not _has_rates(sources):
        return np.zeros(len(value))
    return np.array([getattr(sources[sample], "rate", 0.0) for sample in range(len(value))])


def _with_joint_rates(sources: Sources | None, inputs: Sequence[Value]) -> Sources | None:
    """Returns `sources` with the rates of the sounds among `inputs`, wherever those stand."""
    sounds = [value for value in inputs if _has_rates(value.sources)] if len(inputs) > 1 else []
    if not sounds:
        return sources
    # A single number, such as a gain that was measured on another sound, has no rate.
    rates = np.array([sound_rates(it) * (it.shapes.prod(axis=1) > 1) for it in sounds])
    highest = rates.max(axis=0)
    is_mixed = ((rates != 0) & (rates < highest * (1 - RATE_ROUNDING))).any(axis=0)
    return SoundSources(sources, np.where(is_mixed, MIXED_RATES, highest))
