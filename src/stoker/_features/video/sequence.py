"""Reading clips whose frames are image files."""

import copy
import hashlib
import os
import re
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby, pairwise

import numpy as np

from stoker._compute.files.plan import ReadFiles, SizeEstimate
from stoker._compute.views import Frames
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.binder import bind
from stoker._core.enums import DALIImageType
from stoker._core.errors import Origin, PipelineError, SampleError
from stoker._core.schema import REQUIRED, option
from stoker._features.images.decoders import Image
from stoker._features.video.clips import LAST_FRAME, LONGEST_CLIP
from stoker._io import storage
from stoker._io.folders import IMAGE_PATTERNS, NameFilter, list_classes
from stoker._io.packed import PathTable
from stoker._operators.readers.labelling import dir_filters_option
from stoker._stream.reader import ReaderOperator


@dataclass(frozen=True)
class _Starts:
    root: str
    names: PathTable
    starts: Array  # each clip's first file

    @property
    def is_remote(self) -> bool:
        return storage.is_url(self.root)

    def __len__(self) -> int:
        return len(self.starts)

    def digest(self) -> str:
        digest = hashlib.sha256(self.names.digest)
        digest.update(self.starts.astype("<i8").data)
        return digest.hexdigest()[:16]


def _in_order_of_number(root: str, frames: list[str]) -> list[str]:
    def sorted_by(number: str) -> list[str]:
        def key(name: str) -> list[str | Decimal]:
            parts = re.split(f"({number})", name)
            return [Decimal(part) if at % 2 else part for at, part in enumerate(parts)]

        return sorted(frames, key=key)

    ordered = sorted_by("[0-9]+")
    if re.search(r"[0-9]\.[0-9]", "/".join(map(os.path.basename, frames))):
        for name, other in zip(ordered, sorted_by(r"[0-9]+(?:\.[0-9]+)?"), strict=True):
            if name != other:
                raise ValueError(
                    f"{name} in {root} may come before or after {other}; pad their numbers with "
                    "zeros"
                )
    return ordered


class Sequence(ReaderOperator[_Starts], name="readers.sequence"):
    """Reads clips from folders of images, as uint8 FHWC. Only whole clips are given."""

    file_root = option(
        argtypes.TEXT,
        REQUIRED,
        "Has a folder for each video, whose frames sort by name, with numbers by their values.",
    )
    dir_filters = dir_filters_option()
    sequence_length = option(argtypes.between(1, LONGEST_CLIP), REQUIRED, "The frames in a clip.")
    stride = option(argtypes.between(1, LAST_FRAME), 1, "The distance between a clip's frames.")
    step = option(argtypes.between(1, LAST_FRAME), 1, "The distance between the starts of clips.")
    image_type = option(argtypes.IMAGE_TYPE, DALIImageType.RGB, "The output's colour space.")

    def validate(self) -> None:
        super().validate()
        if storage.is_url(self.file_root):
            raise NotImplementedError(f"`file_root` must be a local path, got {self.file_root!r}")

    def prepare(self, max_batch_size: int) -> None:
        self._root = os.path.abspath(storage.join(os.getcwd(), self.file_root))
        self._estimate = SizeEstimate()
        arguments = {"output_type": self.image_type}
        self._decoder, _ = bind(Image, 1, arguments, Origin.of_caller(self.name), Value, "cpu")
        self._decoder.prepare(max_batch_size * self.sequence_length)
        super().prepare(max_batch_size)

    def list_records(self) -> _Starts:
        chosen = NameFilter(self.dir_filters, False) if self.dir_filters else None
        found = list_classes(self._root, NameFilter(IMAGE_PATTERNS, False), chosen).paths
        folders = groupby(map(found.__getitem__, range(len(found))), os.path.dirname)
        videos = [_in_order_of_number(self._root, list(frames)) for _, frames in folders]
        names = PathTable.of_names([name for frames in videos for name in frames])
        reach = (self.sequence_length - 1) * self.stride
        bounds = pairwise(np.cumsum([0, *map(len, videos)]).tolist())
        starts = np.concatenate(
            [np.arange(first, max(end - reach, first), self.step) for first, end in bounds]
        )
        if len(starts) == 0:
            raise ValueError(f"no folder in {self._root} has the {reach + 1} images of a clip")
        return _Starts(self._root, names, starts)

    def read(self, index: _Starts, records: Array) -> Value:
        length, iteration = self.sequence_length, self.iteration
        rows = (index.starts[records][:, None] + self.stride * np.arange(length)).ravel()
        files = index.names.select(rows, index.root)
        decoder = copy.copy(self._decoder)
        decoder.iteration = iteration
        # These stages have frames for samples, so a fault must be traced back to its clip.
        try:
            images = decoder.plan(iteration.compute(ReadFiles(files, self._estimate)))
            assert isinstance(images, Value)
            frames = iteration.compute(images)
        except SampleError as error:
            raise SampleError(error.sample // length, str(error), files[error.sample]) from None
        except PipelineError as error:
            for frame, (source, cause) in error.bad_samples.items():
                raise SampleError(frame // length, cause, source) from error.__cause__
            raise
        try:
            return Frames(np.full(len(records), length)).join(frames)
        except SampleError as error:
            error.source = files[error.sample * length]
            raise
