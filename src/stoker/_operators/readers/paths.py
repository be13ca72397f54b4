"""Reading files whose names are computed in the graph."""

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Batch, Value
from stoker._core.errors import SampleError
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs, no_effect
from stoker._formats import storage
from stoker._formats.path_table import PathTable
from stoker._plans.files import FetchFiles, ReadFiles, SizeEstimate


class Read(Operator, name="io.file.read"):
    """Reads the file that each sample names. Relative names are taken from the working folder."""

    inputs = (Input("filepaths", "Each a path or a URL, as a vector of bytes.", needs=Needs.DATA),)
    devices = ("cpu",)

    dont_use_mmap = no_effect(kinds.BOOL, False, "Files are never mapped into memory.")
    use_o_direct = no_effect(kinds.BOOL, False, "Files are always read through the system's cache.")

    def validate(self) -> None:
        self._estimate = SizeEstimate()

    def plan(self, paths: Batch) -> Value:
        if paths.dtype not in (np.uint8, np.int8) or paths.ndim != 1:
            raise TypeError(
                "each path must be a vector of bytes, as np.frombuffer(os.fsencode(path), 'u1') "
                f"gives; got {paths.ndim}-dimensional {paths.dtype}"
            )
        names = [sample.tobytes() for sample in paths.samples()]
        for sample, name in enumerate(names):
            if not name or b"\0" in name:
                raise SampleError(sample, f"{name!r} is not a path")
        table = PathTable.of_names(names)
        files = table.select(np.arange(len(names)), ".")
        if table.has_urls:
            return FetchFiles(files, storage.Fetcher())
        return ReadFiles(files, self._estimate)
