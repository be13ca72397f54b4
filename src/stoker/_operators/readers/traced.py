"""Outputs that tell the training loop which record each sample is."""

import os

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Sources, Value
from stoker._core.schema import option
from stoker._formats import storage
from stoker._formats.path_table import PathTable
from stoker._formats.ragged import Ragged
from stoker._operators.readers.locations import expanded_files
from stoker._plans import tiny
from stoker._stream.reader import IndexT, Reader


class TracedReader(Reader[IndexT]):
    file_names = option(
        kinds.BOOL, False, "After the data, output each sample's file name, as a vector of bytes."
    )
    record_indices = option(
        kinds.BOOL, False, "Lastly, output each sample's place in the data set, as one int64."
    )

    def validate(self) -> None:
        super().validate()
        if isinstance(files := getattr(self, "files", None), PathTable):
            root = storage.join(os.getcwd(), getattr(self, "file_root", None) or "")
            vars(self)["files"] = expanded_files(files, root)

    @property
    def trace_count(self) -> int:
        return self.file_names + self.record_indices

    def traces(self, sources: Sources, records: Array) -> list[Value]:
        outputs: list[Value] = []
        if self.file_names:
            names = [os.fsencode(sources[sample]) for sample in range(len(records))]
            text = np.frombuffer(bytearray().join(names), np.uint8)
            outputs.append(as_batch(Ragged.of_counts(text, list(map(len, names))), sources))
        if self.record_indices:
            outputs.append(Batch.of_array(records.astype(np.int64)[:, None], "", sources))
        return outputs


def as_batch(lists: Ragged, sources: Sources | None) -> Batch:
    """A sample for each list."""
    shapes = np.empty((len(lists), lists.items.ndim), np.int64)
    shapes[:, 0], shapes[:, 1:] = lists.counts, lists.items.shape[1:]
    return tiny.ragged(lists.items.reshape(-1), shapes, "", sources)
