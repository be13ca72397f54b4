"""The reader of MXNet's RecordIO files."""

from functools import partial
from itertools import accumulate

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.schema import REQUIRED, option
from stoker._formats.containers import recordio
from stoker._formats.containers.archives import IndexFile, open_archives, statuses
from stoker._operators.readers.archives import ArchiveReader, Records, refuse_unlisted
from stoker._operators.readers.locations import LOCATIONS
from stoker._plans.records import Search

_PAYLOAD_AND_LABELS = Search("find_payload", np.zeros(2, np.int64))
_LABEL_TYPE = np.dtype(np.float32)


class MXNet(ArchiveReader[Records], name="readers.mxnet"):
    """Reads RecordIO files. Returns each record's bytes, and its labels as a vector of float32."""

    path = option(LOCATIONS, REQUIRED, "The files, as paths or URLs.")
    index_path = option(
        LOCATIONS,
        None,
        "One index, whose offsets run on through all the files, or one for each file. Without "
        "any, the files are scanned, once.",
    )

    @property
    def archive_names(self) -> list[str]:
        return self.path

    @property
    def output_count(self) -> int:
        return 2

    def validate(self) -> None:
        super().validate()
        if len(self.index_path or ()) != 1:
            self.require_one_each("index_path")

    def list_records(self) -> Records:
        locations, names = self.absolute(self.path), self.absolute(self.index_path)
        margins = [(0, 0)] * len(names)
        if 0 < len(names) < len(locations):
            edges = [0, *accumulate(status.size for status in statuses(locations))]
            margins = [(edges[at], edges[-1] - edges[at + 1]) for at in range(len(locations))]
            names *= len(locations)
        indexes = [
            IndexFile(name, partial(recordio.read_index, *margin), str(margin))
            for name, margin in zip(names, margins, strict=True)
        ]
        archives = open_archives(recordio.FORMAT, locations, indexes)
        refuse_unlisted(self.path, archives)
        return Records(self.path, archives)

    def read(self, index: Records, records: Array) -> tuple[Value, Value]:
        payloads, labels = self.parse(index, records, _PAYLOAD_AND_LABELS)
        if (labels.counts == 1).all():
            return payloads.view(), Batch.of_array(labels.first_numbers(_LABEL_TYPE)[:, None])
        # A record need not begin at a multiple of four bytes in memory, but a float must.
        samples = [sample.copy().view(_LABEL_TYPE) for sample in labels.view().samples()]
        return payloads.view(), Batch.of_samples(samples)
