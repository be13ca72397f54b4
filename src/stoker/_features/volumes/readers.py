"""The reader of NIfTI volumes, alone or with their labels."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stoker._compute.provenance import MaskSources
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import BatchForm, HostBatch, Value
from stoker._core.errors import SampleError
from stoker._core.schema import option
from stoker._features.volumes.formats import Header, nibabel, read_header
from stoker._features.volumes.kernels import SAMPLE_KERNEL, UNPACK_KERNEL
from stoker._features.volumes.plans import Sampled
from stoker._io import storage
from stoker._io.folders import NameFilter, list_files
from stoker._io.packed import PathTable
from stoker._operators.readers.base import (
    NAMES,
    ListedFiles,
    ListingReader,
    WholeFiles,
    check_location,
    file_filter,
    require_one_form,
)

_PATTERNS = ("*.nii", "*.nii.gz")
_LAYOUTS = {3: "DHW", 4: "DHWC"}
_MOST_APART = 0.1  # voxels, between the same corner of a volume and of its labels


@dataclass(frozen=True)
class _Volumes:
    images: ListedFiles
    labels: ListedFiles | None

    @property
    def is_remote(self) -> bool:
        return self.images.is_remote or (self.labels is not None and self.labels.is_remote)

    def __len__(self) -> int:
        return len(self.images)

    def digest(self) -> str:
        labels = b"" if self.labels is None else self.labels.names.digest
        return hashlib.sha256(self.images.names.digest + labels).hexdigest()[:16]


class Nifti(ListingReader[_Volumes], name="readers.nifti"):
    """Reads NIfTI-1 and NIfTI-2 volumes from .nii and .nii.gz files. It needs the `nifti` extra.

    Returns each file's scaled values as FLOAT, with the axes in nibabel's order; then its labels as
    INT32, if there are any; then its affine, if that is asked for. Labels must have their volume's
    shape and place in the world. DALI lacks this reader.
    """

    decodes = True
    kernels = (UNPACK_KERNEL, SAMPLE_KERNEL)

    file_filter = file_filter("*.nii*")
    label_root = option(
        argtypes.TEXT,
        None,
        "The folder of the label volumes. Each has the name that its volume has below `file_root`, "
        "unless `label_files` is given.",
    )
    label_files = option(
        NAMES, None, "The label volume of each of `files`, in `label_root` or else in `file_root`."
    )
    affine = option(
        argtypes.BOOL, False, "Also return the 4×4 FLOAT64 matrix from voxel indices to the world."
    )

    @property
    def is_samplewise(self) -> bool:
        return False  # a group of batches would hold all its files, and save little planning

    @property
    def output_count(self) -> int:
        has_labels = self.label_root is not None or self.label_files is not None
        return 1 + has_labels + self.affine + self.trace_count

    def validate(self) -> None:
        super().validate()
        check_location("label_root", self.label_root)
        if self.label_files is not None and len(self.label_files) != len(self.files or ()):
            raise ValueError(
                f"got {len(self.label_files)} `label_files` for {len(self.files or ())} `files`"
            )

    def prepare(self, max_batch_size: int) -> None:
        self._label_root = self.label_root and storage.join(str(Path.cwd()), self.label_root)
        self._contents = WholeFiles(), WholeFiles()
        super().prepare(max_batch_size)

    def list_records(self) -> _Volumes:
        nibabel()
        if self.given & {"files", "file_list", "file_filter"}:
            images = self.list_files(self.file_filter)
        else:
            names = list_files(self._root, NameFilter(_PATTERNS, False), allows_splits=False)
            images = ListedFiles(self._root, names)
        root = self._label_root or images.root
        if self.label_files is not None:
            return _Volumes(images, ListedFiles(root, self.label_files))
        return _Volumes(images, None if self.label_root is None else _partners(images, root))

    def read(self, index: _Volumes, records: Array) -> tuple[Value, ...]:
        listings = [it for it in (index.images, index.labels) if it is not None]
        pairs = zip(self._contents, listings, strict=False)
        plans = [contents.read(listed, records, self.upcoming) for contents, listed in pairs]
        self.iteration.store(plans)
        images, *labels = map(self.iteration.compute, plans)
        headers = _headers(images)
        outputs: list[Value] = [_values(images, headers, False)]
        for files in labels:
            own = _headers(files)
            for sample, pair in enumerate(zip(headers, own, strict=True)):
                if complaint := _mismatch(*pair):
                    complaint += f" in {images.source_of(sample)}"
                    raise SampleError(sample, complaint, files.source_of(sample))
            outputs.append(_values(files, own, True))
        if self.affine:
            affines = np.array([header.affine for header in headers])
            outputs.append(HostBatch.of_array(affines, "", images.sources))
        return *outputs, *self.traces(plans[0].files, records)


def _stem(name: str) -> str:
    return name.removeprefix("./").removesuffix(".gz")


def _partners(images: ListedFiles, root: str) -> ListedFiles:
    """Returns the file in `root` that has each image's name, whether or not it is compressed."""
    if storage.join(root, "x") == storage.join(images.root, "x"):
        raise ValueError("`label_root` is the volumes' own folder; name them with `label_files`")
    listed = list_files(root, NameFilter(_PATTERNS, False))
    found = [listed[record].removeprefix("./") for record in range(len(listed))]
    by_name = {_stem(name): name for name in found} | {name: name for name in found}
    names = [images.names[record].removeprefix("./") for record in range(len(images))]
    if unpaired := [name for name in names if _stem(name) not in by_name]:
        others = f", nor have {len(unpaired) - 1} more files" * (len(unpaired) > 1)
        raise ValueError(
            f"{unpaired[0]!r} has no labels in {root}{others}; if their names differ, give `files` "
            "and `label_files`"
        )
    partners = [by_name.get(name) or by_name[_stem(name)] for name in names]
    return ListedFiles(root, PathTable.of_names(partners))


def _headers(files: HostBatch) -> list[Header]:
    headers: list[Header] = []
    try:
        for file in files.samples():
            headers.append(read_header(file))
    except ValueError as error:
        raise SampleError(len(headers), str(error), files.source_of(len(headers))) from None
    return headers


def _values(files: HostBatch, headers: list[Header], has_ids: bool) -> Sampled:
    assert files.sources is not None
    dtype = np.dtype(np.int32 if has_ids else np.float32)
    require_one_form([(dtype, len(header.shape)) for header in headers], files.sources)
    shapes = np.array([header.shape for header in headers], np.int64)
    sources = MaskSources(files.sources) if has_ids else files.sources
    form = BatchForm(dtype, shapes, _LAYOUTS.get(shapes.shape[1], ""), sources)
    return Sampled.of_files(files, headers, form, has_ids)


def _mismatch(image: Header, labels: Header) -> str:
    """Returns how the labels fail to lie on the image's voxels, or nothing if they do."""
    if labels.shape[:3] != image.shape[:3]:
        return f"the labels have the shape {labels.shape}, but it is {image.shape}"
    with np.errstate(all="ignore"):
        apart = np.abs(labels.affine - image.affine)[:3] @ [*(*image.shape, 1, 1)[:3], 1]
        voxel = np.linalg.norm(image.affine[:3, :3], axis=0).min()
    if not (apart <= _MOST_APART * voxel).all():
        own, other = (header.affine[:3].round(4).tolist() for header in (labels, image))
        return f"the labels have the affine {own}, but it is {other}"
    return ""
