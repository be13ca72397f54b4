"""The reader of images and masks that are paired by name."""

import hashlib
import os
from dataclasses import dataclass

import numpy as np

from stoker._compute.files.plan import can_watch_files
from stoker._compute.provenance import AnnotatedSources
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.errors import suggestion
from stoker._core.schema import REQUIRED, option
from stoker._features.images.decoders import upright_sizes
from stoker._features.images.plans import ReadHeaders, read_headers
from stoker._io import storage
from stoker._io.folders import IMAGE_PATTERNS, NameFilter, list_files, split_folders
from stoker._io.packed import PathTable
from stoker._operators.readers.base import ListedFiles, TracedReader, WholeFiles, check_location


@dataclass(frozen=True)
class _Pairs:
    images: ListedFiles
    masks: ListedFiles

    @property
    def is_remote(self) -> bool:
        return self.images.is_remote or self.masks.is_remote

    def __len__(self) -> int:
        return len(self.images)

    def digest(self) -> str:
        return hashlib.sha256(self.images.names.digest + self.masks.names.digest).hexdigest()[:16]


class Segmentation(TracedReader[_Pairs], name="readers.segmentation"):
    """Reads images and their masks, for `decoders.image` and `decoders.mask`.

    Returns the bytes of both files. An image and a mask are a pair if their paths below their roots
    are equal but for the extension and the suffixes. A file without its partner is an error. DALI
    lacks this reader.
    """

    image_root = option(
        argtypes.TEXT, REQUIRED, "The folder of the images, at any depth, or its URL."
    )
    mask_root = option(argtypes.TEXT, REQUIRED, "That of the masks. It may be the same one.")
    image_suffix = option(
        argtypes.TEXT,
        "",
        "How the images' names end, with or without the extension. Other files are not images.",
    )
    mask_suffix = option(argtypes.TEXT, "", "The same for the masks, such as '_mask' or '.png'.")
    names = option(
        argtypes.TEXTS,
        None,
        "Read just these pairs, in this order. Each is a path without suffix and extension. By "
        "default, all pairs are read in sorted order.",
    )
    check_sizes = option(
        argtypes.BOOL,
        True,
        "Have the decoder compare each image with its mask's size. That decides whether EXIF turns "
        "it, and makes it a bad sample if no way agrees.",
    )

    @property
    def notices_changes(self) -> bool:
        return can_watch_files()

    @property
    def output_count(self) -> int:
        return 2 + self.trace_count

    def validate(self) -> None:
        super().validate()
        for name in ("image_root", "mask_root"):
            check_location(name, getattr(self, name))
        if self.names == []:
            raise ValueError("`names` is empty")
        if (self.image_root, self.image_suffix) == (self.mask_root, self.mask_suffix):
            raise ValueError("in one folder, `mask_suffix` must tell the masks from the images")

    def prepare(self, max_batch_size: int) -> None:
        self._roots = [
            storage.join(os.getcwd(), root) for root in (self.image_root, self.mask_root)
        ]
        self._contents = WholeFiles(), WholeFiles()
        super().prepare(max_batch_size)

    def list_records(self) -> _Pairs:
        image_root, mask_root = self._roots
        images, masks = _files(image_root, self.image_suffix), _files(mask_root, self.mask_suffix)
        # A file that both listings have belongs to the one that describes it more closely.
        if (len(self.image_suffix), len(image_root)) > (len(self.mask_suffix), len(mask_root)):
            masks = _without(masks, mask_root, images, image_root)
        else:
            images = _without(images, image_root, masks, mask_root)
        image_of, mask_of = _by_key(images, image_root, "image"), _by_key(masks, mask_root, "mask")
        keys = self.names or sorted(image_of.keys() | mask_of.keys(), key=os.fsencode)
        if not keys:
            raise ValueError(f"{image_root} and {mask_root} have no files with those suffixes")
        folders = sorted({key.partition("/")[0] for key in keys if "/" in key})
        if not self.names and len(folders) > 1 and (splits := split_folders(folders)):
            raise ValueError(
                f"{image_root} holds splits of a data set, in {' and '.join(splits)}; give one as "
                "`image_root`, or choose the pairs with `names`"
            )
        for key in (key for key in keys if key not in image_of and key not in mask_of):
            hint = suggestion(key, list(image_of)[:10_000])
            raise ValueError(f"`names` has {key!r}, which names no image and no mask.{hint}")
        _require_partners([image_of[key] for key in keys if key not in mask_of], "mask", mask_root)
        _require_partners(
            [mask_of[key] for key in keys if key not in image_of], "image", image_root
        )
        return _Pairs(
            ListedFiles(image_root, PathTable.of_names([image_of[key] for key in keys])),
            ListedFiles(mask_root, PathTable.of_names([mask_of[key] for key in keys])),
        )

    def read(self, index: _Pairs, records: Array) -> tuple[Value, ...]:
        images = self._contents[0].read(index.images, records, self.upcoming)
        masks = self._contents[1].read(index.masks, records, self.upcoming)
        if self.check_sizes:
            (stored,) = self.iteration.store([masks])
            shapes, orientations, _ = read_headers(ReadHeaders(stored), self.iteration)
            sizes = upright_sizes(shapes[:, :2], orientations)
            images.sources = AnnotatedSources(images.files, np.pad(sizes, [(0, 0), (0, 1)]))
        return images, masks, *self.traces(images.files, records)


def _files(root: str, suffix: str) -> dict[str, str]:
    """The names of the image files that have the suffix, each with the key that pairs it."""
    listed, keys = list_files(root, NameFilter(IMAGE_PATTERNS, False)), {}
    for name in (listed[record].removeprefix("./") for record in range(len(listed))):
        stem = name.rpartition(".")[0]
        if stem.endswith(suffix):
            keys[name] = stem.removesuffix(suffix)
        elif "." in suffix and name.endswith(suffix):
            keys[name] = name.removesuffix(suffix)
    return keys


def _without(files: dict[str, str], root: str, others: dict[str, str], at: str) -> dict[str, str]:
    taken = {storage.join(at, name) for name in others}
    return {name: key for name, key in files.items() if storage.join(root, name) not in taken}


def _by_key(files: dict[str, str], root: str, role: str) -> dict[str, str]:
    names: dict[str, str] = {}
    for name, key in files.items():
        if names.setdefault(key, name) != name:
            raise ValueError(
                f"{root} has both {names[key]!r} and {name!r}; say with `{role}_suffix` which is "
                f"the {role}"
            )
    return names


def _require_partners(unpaired: list[str], role: str, root: str) -> None:
    if unpaired:
        others = f", nor have {len(unpaired) - 1} more files" * (len(unpaired) > 1)
        raise ValueError(
            f"{unpaired[0]!r} has no {role} in {root}{others}; if the names differ at their ends, "
            "give `image_suffix` or `mask_suffix`, or choose the pairs with `names`"
        )
