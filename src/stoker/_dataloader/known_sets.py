"""Data sets whose `__getitem__` we know, so that their parcels are made without running it."""

import bisect
import sys
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from stoker._dataloader.parcels import (
    PATH,
    PIXELS,
    SOURCE,
    Group,
    Node,
    Parcel,
    Request,
    Slot,
    Work,
)
from stoker._features.transforms.canvas import PILLOW, Form
from stoker._features.transforms.table import Untranslatable, name_of
from stoker._features.transforms.translating import steps_of, trial

# All that a `worker_init_fn` names, if it only seeds generators.
_SEEDING = {"torch", "np", "numpy", "random", "seed", "manual_seed", "initial_seed", "int"}
_SEEDING |= {"utils", "data", "get_worker_info", "id", "get_state"}
_SEEDERS = "timm.data.loader._worker_init", "transformers.trainer_utils.seed_worker"
_LIGHTNINGS_SEEDER = "fabric.utilities.seed.pl_worker_init_function"


class Leaf(NamedTuple):
    """A data set of images."""

    dataset: Any
    work: Work
    read: Callable[[Any], tuple[Any, Any]]  # gives a path or pixels, and the label


Locate = Callable[[Any], tuple[int, Any]]  # gives a leaf's number, and an index into it


def _full_name(function: Any) -> str:
    return f"{getattr(function, '__module__', '')}.{getattr(function, '__qualname__', '')}"


def _method(thing: Any, name: str = "__getitem__") -> str:
    return _full_name(getattr(type(thing), name, None))


def only_seeds(function: Any) -> bool:
    """Whether a `worker_init_fn` does nothing that matters when there are no workers."""
    function = getattr(function, "func", function)
    if function is None or (name := _full_name(function)) in _SEEDERS:
        return True
    is_plain = isinstance(function, FunctionType) and not any(
        callable(cell.cell_contents) for cell in function.__closure__ or ()
    )
    return name.endswith(_LIGHTNINGS_SEEDER) or (
        is_plain and {*function.__code__.co_names} <= _SEEDING
    )


def _folder(dataset: Any) -> tuple[str, int, Callable[[Any], Any]]:
    loader, module = _full_name(dataset.loader), "torchvision.datasets.folder"
    is_pillows = sys.modules["torchvision"].get_image_backend() == "PIL"
    if loader != f"{module}.pil_loader" and not (
        loader == f"{module}.default_loader" and is_pillows
    ):
        raise Untranslatable("it has a `loader` of its own")
    return PATH, 3, lambda index: dataset.samples[index]


def _timm(dataset: Any) -> tuple[str, int, Callable[[Any], Any]]:
    folder = "timm.data.readers.reader_image_folder.ReaderImageFolder.__getitem__"
    if _method(dataset.reader) != folder:
        raise Untranslatable("its reader is not that of a folder")
    is_plain = not dataset.load_bytes and getattr(dataset, "additional_features", None) is None
    if not (is_plain and dataset.input_img_mode == "RGB"):
        raise Untranslatable("it gives more than RGB images and labels")

    def read(index: Any) -> tuple[Any, Any]:
        path, label = dataset.reader.samples[index]
        return path, -1 if label is None else label

    return PATH, 3, read


def _in_memory(
    dataset: Any, channels: int, label: Callable[[Any], Any]
) -> tuple[str, int, Callable[[Any], Any]]:
    is_array = type(dataset.data).__name__ in ("ndarray", "Tensor")
    pixels = np.asarray(dataset.data if is_array else ())
    pixels = pixels[..., None] if channels == 1 else pixels
    if pixels.dtype != np.uint8 or pixels.shape[3:] != (channels,):
        raise Untranslatable("its `data` is not the usual array of bytes")
    return PIXELS, channels, lambda index: (pixels[index], label(dataset.targets[index]))


READERS: dict[str, Callable[[Any], tuple[str, int, Callable[[Any], Any]]]] = {
    "torchvision.datasets.folder.DatasetFolder": _folder,
    "timm.data.dataset.ImageDataset": _timm,
    "torchvision.datasets.cifar.CIFAR10": lambda it: _in_memory(it, 3, lambda label: label),
    "torchvision.datasets.mnist.MNIST": lambda it: _in_memory(it, 1, int),
}
_SUBSET, _CONCATENATION = (
    "torch.utils.data.dataset.Subset",
    "torch.utils.data.dataset.ConcatDataset",
)


def owner_of_getitem(dataset: Any) -> str:
    return _method(dataset).removesuffix(".__getitem__")


def fetches_batches(dataset: Any) -> bool:
    """Whether a data set has a `__getitems__` that may do more than call `__getitem__`."""
    if _method(dataset, "__getitems__") == f"{_SUBSET}.__getitems__":
        return fetches_batches(dataset.dataset)
    return bool(getattr(dataset, "__getitems__", None))


class KnownSet:
    """A tree of subsets and concatenations. Raises `Untranslatable` if a part must be run."""

    def __init__(self, dataset: Any) -> None:
        self.leaves: list[Leaf] = []
        self._locate = self._locator(dataset)
        # Leaves that get the same work share a group, whose images then need no stacking.
        works = [leaf.work for leaf in self.leaves]
        self._kinds = list(map(works.index, works))

    def _locator(self, dataset: Any) -> Locate:
        owner = owner_of_getitem(dataset)
        if fetches_batches(dataset) or owner not in (*READERS, _SUBSET, _CONCATENATION):
            raise Untranslatable(f"stoker has no reader for {name_of(dataset)}")
        if owner == _SUBSET:
            inner = self._locator(dataset.dataset)
            return lambda index: inner(dataset.indices[index])
        if owner == _CONCATENATION:
            parts = list(map(self._locator, dataset.datasets))
            return lambda index: _within(parts, dataset.cumulative_sizes, index)
        if dataset.transform is None or dataset.target_transform is not None:
            raise Untranslatable(f"{name_of(dataset)} has a `target_transform`, or no `transform`")
        source, channels, read = READERS[owner](dataset)
        steps = steps_of(dataset.transform, form := Form(PILLOW, channels))
        if steps and steps[-1].key.startswith("transformers."):
            raise Untranslatable("its transform returns a dict")
        work = Work(source, form, 0, (Node(SOURCE, steps, trial(steps, form).form),))
        number = len(self.leaves)
        self.leaves.append(Leaf(dataset, work, read))
        return lambda index: (number, index)

    def parcel(self, request: Request) -> Parcel:
        groups: dict[int, tuple[int, Group]] = {}
        samples = []
        for place, index in enumerate(request.indices):
            number, own = self._locate(index)
            leaf, kind = self.leaves[number], self._kinds[number]
            if kind not in groups:
                groups[kind] = len(groups), Group(leaf.work)
            (item, label), (slot, group) = leaf.read(own), groups[kind]
            group.places.append(place)
            group.items.append(item)
            samples.append((Slot(slot, 0, place), label))
        return Parcel(request, samples, [group for _, group in groups.values()])

    def file_of(self, index: Any) -> str:
        number, own = self._locate(index)
        leaf = self.leaves[number]
        return str(leaf.read(own)[0]) if leaf.work.source == PATH else ""


def _within(parts: Sequence[Locate], ends: Sequence[int], index: int) -> tuple[int, Any]:
    index = range(ends[-1])[index]
    part = bisect.bisect_right(ends, index)
    return parts[part](index - (ends[part - 1] if part else 0))
