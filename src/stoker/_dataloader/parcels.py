"""A batch whose images have yet to be computed, and how it travels from a worker."""

import copy
import io
import pickle
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image

from stoker._core.arrays import Array
from stoker._features.transforms import canvas
from stoker._features.transforms.canvas import Form
from stoker._features.transforms.table import Step
from stoker._features.transforms.translating import Edit

PATH, ENCODED, PIXELS = "a file", "an encoded image", "decoded pixels"
SOURCE = -1

_LARGE_BYTES, _ALIGNMENT = 2**16, 64
_SCALARS = frozenset({int, float, str, bytes, bool, type(None)})
_TRAVELLING_TYPES = frozenset(
    {torch.float16, torch.float32, torch.float64, torch.bool}
    | {torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64}
    | {torch.uint16, torch.uint32, torch.uint64}
)


class Node(NamedTuple):
    """One call of a transform. Each sample's own edits come before the steps."""

    parent: int  # an earlier node, or SOURCE
    steps: tuple[Step, ...]
    form: Form  # of the result
    is_output: bool = True


class Work(NamedTuple):
    """All that is done to one image of a sample."""

    source: str  # PATH, ENCODED or PIXELS
    form: Form
    ordinal: int  # among the sample's images
    nodes: tuple[Node, ...]

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(step for node in self.nodes for step in node.steps)


@dataclass
class Group:
    """The images of a batch that get the same work, with a row for each."""

    work: Work
    places: list[int] = field(default_factory=list)  # of their samples in the batch
    items: list[Any] = field(default_factory=list)  # paths, or arrays
    edits: list[Sequence[Sequence[Edit]]] = field(default_factory=list)  # by row and node, if any

    def without(self, rows: Sequence[int]) -> "Group":
        lists: tuple[list[Any], ...] = self.places, self.items, self.edits
        kept = ([it for row, it in enumerate(own) if row not in rows] for own in lists)
        return Group(self.work, *kept)


@dataclass(slots=True)
class Slot:
    """Stands in a sample for a node's result. `lead` axes of one element come before it."""

    group: int
    node: int
    place: int
    lead: int = 0


class Failure(NamedTuple):
    """Stands for a sample whose `__getitem__` raised."""

    cause: str


class Request(NamedTuple):
    indices: Sequence[Any]
    position: int  # of its first sample in the epoch
    number: int = 0  # of the batch, likewise


@dataclass
class Parcel:
    """Either `samples`, or a `batch` that is collated already."""

    request: Request
    samples: list[Any] | None = None
    groups: list[Group] = field(default_factory=list)
    batch: Any = None
    is_proven: bool = False  # whether the data set is known to return its transforms' results
    reseeded: Mapping[str, int] = field(default_factory=dict)  # by its worker's `worker_init_fn`

    def pin_memory(self) -> "Parcel":
        """PyTorch's pinning thread calls this."""
        self.batch = torch.utils.data._utils.pin_memory.pin_memory(self.batch)
        return self

    def __reduce__(self) -> Any:
        """Packs the samples and images in one tensor, since each costs a file descriptor."""
        if self.samples is None:
            return Parcel, (self.request, None, [], self.batch, self.is_proven)
        arrays = [item for group in self.groups for item in group.items]
        groups = [
            Group(it.work, it.places, [a.shape for a in it.items], it.edits) for it in self.groups
        ]
        parts = [it.reshape(-1) for it in arrays]

        def is_small(buffer: pickle.PickleBuffer) -> bool:
            """A large array, such as a mask, is copied once, and not into the pickle and out."""
            if (raw := buffer.raw()).nbytes < _LARGE_BYTES:
                return True
            parts.append(np.frombuffer(raw, np.uint8))
            return False

        pickler = _Pickler(head := io.BytesIO(), 5, buffer_callback=is_small)
        pickler.dump((self.request, self.samples, groups, self.is_proven, self.reseeded))
        parts.append(np.frombuffer(head.getbuffer(), np.uint8))
        sizes = [len(it) for it in parts]
        # As in PyTorch's own collation, memory that starts out shared saves another copy.
        storage = torch.UntypedStorage._new_shared(sum(map(_aligned, sizes)))
        packed = torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage)
        for place, part in zip(_parts(packed, sizes), parts, strict=True):
            place[:] = part
        return _unpacked, (packed, sizes, len(arrays))


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def _parts(packed: torch.Tensor, sizes: Sequence[int]) -> list[Array]:
    data, starts = packed.numpy(), accumulate(map(_aligned, sizes), initial=0)
    return [data[start : start + size] for start, size in zip(starts, sizes, strict=False)]


class _Pickler(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        # A tensor of a newer dtype has such a storage, which PyTorch pickles and cannot load again.
        if type(thing) is torch.UntypedStorage and thing.device.type == "cpu":
            return _storage, (torch.empty(0, dtype=torch.uint8, device="cpu").set_(thing).numpy(),)
        is_plain = type(thing) is torch.Tensor and thing.is_cpu and thing.layout is torch.strided
        if (
            is_plain
            and thing.dtype in _TRAVELLING_TYPES
            and not (thing.requires_grad or vars(thing))
        ):
            return torch.from_numpy, (thing.numpy(force=True),)
        return NotImplemented


def _storage(data: Array) -> Any:
    storage = torch.from_numpy(data).clone().untyped_storage()
    return torch.TypedStorage(wrap_storage=storage, dtype=torch.uint8, _internal=True)


def _unpacked(packed: torch.Tensor, sizes: Sequence[int], image_count: int) -> Parcel:
    *parts, head = _parts(packed, sizes)
    request, samples, groups, *findings = pickle.loads(head.data, buffers=parts[image_count:])
    images = iter(parts)
    for group in groups:
        group.items = [next(images).reshape(shape) for shape in group.items]
    return Parcel(request, samples, groups, None, *findings)


def replaced(value: Any, kind: type, replace: Callable[[Any], Any]) -> Any:
    """Returns a sample with each part of that type replaced. What holds none is not copied."""
    own = type(value)
    if own is kind:
        return replace(value)
    if own in _SCALARS:
        return value
    if own in (list, tuple) or (issubclass(own, tuple) and hasattr(own, "_make")):
        parts = [replaced(it, kind, replace) for it in value]
        if all(new is old for new, old in zip(parts, value, strict=True)):
            return value
        return getattr(own, "_make", own)(parts)
    if issubclass(own, MutableMapping):
        items = ((key, it, replaced(it, kind, replace)) for key, it in value.items())
        if changes := {key: new for key, old, new in items if new is not old}:
            value = copy.copy(value)
            value.update(changes)
    return value


def as_form(pixels: torch.Tensor, form: Form) -> Any:
    """Returns an image as its library would hold it. The pixels are in that form's layout."""
    if form.kind == canvas.TENSOR:
        return pixels
    if form.kind == canvas.TV_IMAGE:
        from torchvision import tv_tensors

        return tv_tensors.Image(pixels)
    array: Array = pixels.numpy()
    if form.kind == canvas.HW_ARRAY or (form.kind == canvas.PILLOW and form.channels == 1):
        array = array[..., 0]
    return Image.fromarray(array) if form.kind == canvas.PILLOW else array
