"""Picking, repeating, joining and stacking stored samples, on either device."""

from collections.abc import Sequence

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Batch, Stored
from stoker._core.foreign import Sample, batch_of
from stoker._device import exchange
from stoker._device.batch import DeviceBatch
from stoker._plans.views import ChosenSources


def picked(value: Stored, indices: Array) -> Stored:
    sources = None if value.sources is None else ChosenSources([value], indices)
    return value.viewed(value.shapes[indices], value.addresses[indices], value.layout, sources)


def repeated(sample: Stored, count: int) -> Stored:
    return picked(sample, np.zeros(count, np.int64))


def joined(samples: Sequence[Stored]) -> Stored:
    """Batches of one sample each, all on one device, as one batch."""
    if on_gpu := [sample for sample in samples if isinstance(sample, DeviceBatch)]:
        return exchange.joined(on_gpu)
    return batch_of(
        [
            Sample(one.sample(0), one.layout, one.source_of(0))
            for one in samples
            if isinstance(one, Batch)
        ]
    )


def stacked(value: Stored) -> Stored:
    """Samples of one shape as one sample: a view if they lie back to back, otherwise a copy."""
    value = value if value.is_contiguous else value.copy()
    shape = [len(value), *(value.shapes[0].tolist() if len(value) else [0] * value.ndim)]
    address = value.addresses[:1] if len(value) else np.zeros(1, np.int64)
    layout = value.layout and f"N{value.layout}"
    return value.viewed(np.array([shape], np.int64), address, layout, None)
