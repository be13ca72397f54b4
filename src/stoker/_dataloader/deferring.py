"""Notes the transforms that a data set calls, in place of running them."""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import torch

from stoker._dataloader import images
from stoker._dataloader.callers import asks_for_type
from stoker._dataloader.deferred import Deferred, Pending, all_real, parts_of, real
from stoker._dataloader.images import Snapshot
from stoker._dataloader.reading import reading_of
from stoker._dataloader.rewinds import Rewinds
from stoker._features.transforms.canvas import Form
from stoker._features.transforms.randomness import is_random
from stoker._features.transforms.table import (
    Step,
    Untranslatable,
    key_of,
    name_of,
)
from stoker._features.transforms.translating import Edit, trial

SEEDS = "it seeds or saves a random generator, so its transforms may have to draw in step"
_MOVE = (
    "Only a transform's last steps can be native. Replace a step that runs as written, "
    "move it to the start, or apply it to the batch."
)
_DECODERS = "torchvision.decode_image", "torchvision.read_image", "torchvision.decode_jpeg"


class Note(NamedTuple):
    """A line of the explanation. `reason` says why the transform ran as it was written."""

    name: str
    reason: str = ""
    remedy: str = ""


class Recorder:
    """What one call of `__getitem__` has asked for.

    A probe runs everything at once, to see what the data set does with the results.
    """

    def __init__(self, is_probe: bool, takes_notes: bool = False) -> None:
        self.is_probe, self.is_paused, self.has_seeded = is_probe, False, False
        self.rewinds, self.asks_for_type = Rewinds(), False
        self.is_final = True  # whether no member of a sequence has yet to take the result
        self.pending: list[Pending] = []
        self.undecoded: list[Any] = []  # that no transform has taken
        self.has_deferred_decoding = False
        self.loose: dict[Any, Any] = {}  # a probe's results that no later transform has taken
        self.notes: list[list[Note]] | None = [] if takes_notes else None  # for each call
        self._snapshots: dict[int, Snapshot] = {}
        self._forms: dict[Any, tuple[Form, Any]] = {}  # of a probe's results, which it keeps
        self._states: set[int] = set()

    @contextmanager
    def paused(self, is_paused: bool = True) -> Iterator[None]:
        was_paused, self.is_paused = self.is_paused, is_paused
        try:
            yield
        finally:
            self.is_paused = was_paused

    def note(self, notes: Sequence[Note]) -> None:
        if self.notes is not None:
            self.notes.append(list(notes))

    def put_off(self, image: Any) -> Any:
        """Takes note of an image that would have been decoded by now."""
        self.undecoded.append(image)
        self.has_deferred_decoding = True
        return image

    def form_of(self, image: Any) -> Form:
        if type(image) is Deferred and _is_waiting(image):
            return parts_of(image)[0].form
        if self.is_probe and (known := self._forms.get(identity(image))):
            return known[0]
        return image.form if type(image) is Snapshot else images.form_of(real(image))

    def defer(
        self,
        image: Any,
        steps: tuple[Step, ...],
        form: Form,
        as_written: Callable[[Any], Any],
        edits: Sequence[Edit] = (),
        lead: int = 0,
    ) -> Any:
        """Returns a stand-in for `as_written(image)`, of that form, behind `lead` new axes."""
        if self.is_probe:
            self.loose.pop(identity(image), None)
            self.asks_for_type |= _is_type_asked()
            result = self.run(as_written, image.image() if type(image) is Snapshot else image)
            self.loose[identity(result)] = result
            self._forms[identity(result)] = form, result
            return result[(None,) * lead] if lead else result
        if type(image) is Deferred and _is_waiting(image) and parts_of(image)[0] in self.pending:
            parent: Pending | Snapshot = parts_of(image)[0]
        else:
            parent = image if type(image) is Snapshot else self._snapshot(real(image))
        refund = self.rewinds.spend() if is_random(steps, parent.form) else None
        late = partial(self._run_late, refund, as_written)
        self.pending.append(Pending(parent, steps, form, late, edits))
        return self.pending[-1].stand_in(lead)

    def _run_late(self, refund: Callable[[], None] | None, function: Any, image: Any) -> Any:
        if refund is not None:
            refund()
        return self.run(function, image)

    def run(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Calls a transform as it was written."""
        args, kwargs = all_real((args, kwargs)) if self.pending else (args, kwargs)
        before = _generators() if self.is_probe and not self.is_paused else None
        with nullcontext() if self.is_paused else self.rewinds.watching(), self.paused():
            result = function(*args, **kwargs)
        if before is not None and before != _generators():
            self.has_seeded |= before in self._states
            self._states.add(before)
        return result

    def _snapshot(self, image: Any) -> Snapshot:
        """Views of one image share its snapshot, and so its decoding."""
        new, old = images.snapshot_of(image), self._snapshots.get(id(image))
        self.undecoded = [it for it in self.undecoded if it is not image]
        if old is None or old.form != new.form or not _is_same(old.data, new.data):
            self._snapshots[id(image)] = old = new
        return old

    def call(self, transform: Any, original: Callable[..., Any], image: Any) -> Any:
        """Defers as many of a transform's last members as can be, and runs the ones before them."""
        reading = reading_of(transform)
        parts, steps, reasons = reading.parts, reading.steps, dict(reading.reasons)
        is_single = len(parts) == 1 and parts[0] is transform
        calls = [partial(original, transform)] if is_single else parts
        done, first = 0, len(parts) - len(steps)
        while done < len(parts):
            if done >= first:
                steps = steps[len(steps) - len(parts) + done :]
                try:
                    count, form, reason = trial(steps, self.form_of(image))
                except Untranslatable as error:
                    count, reason = 0, str(error)
                if not reason:
                    break
                reasons[done + count], first = reason, done + count + 1
                if type(image) is Snapshot:
                    image = image.image()
            if done + 1 == first < len(parts) and (snapshot := _decoded(parts[done], image)):
                image, reasons[done] = snapshot, ""
            elif is_single:
                image = self.run(calls[0], image)
            else:
                image = self._run_member(parts[done], image, done + 1 == len(parts))
            done += 1
        if self.notes is not None:
            self.note(step_notes(list(map(label_of, parts)), done, reasons))
        if done == len(parts):
            return image
        return self.defer(image, steps, form, partial(reduce, lambda it, f: f(it), calls[done:]))

    def _run_member(self, member: Any, image: Any, is_last: bool) -> Any:
        """A last member's own calls of transforms may be deferred, as a wrapper of views makes."""
        with suppress(Untranslatable):
            key_of(member)
            is_last = False
        was_final, self.is_final = self.is_final, self.is_final and is_last
        try:
            return member(image if is_last else real(image))
        finally:
            self.is_final = was_final

    def decode_the_rest(self) -> None:
        """Decodes what no transform took, so that a bad file fails where it would have."""
        for image in self.undecoded:
            if images.is_undecoded(image) or getattr(image, "fp", None):
                image.load()


def _is_type_asked() -> bool:
    """Whether the data set will take `type` of a transform's result, which no stand-in can see."""
    frame: Any = sys._getframe()
    while frame and (module := frame.f_globals.get("__name__", "")) != f"{__package__}.fetching":
        if not module.startswith("stoker.") and asks_for_type(frame.f_code, frame.f_lasti):
            return True
        frame = frame.f_back
    return False


def _is_waiting(deferred: Deferred) -> bool:
    pending, lead = parts_of(deferred)
    return not (lead or pending.is_used)


def _is_same(old: Any, new: Any) -> bool:
    return (old.base is new.base and type(old.base) is bytes) or np.array_equal(old, new)


def _generators() -> int:
    return hash((torch.default_generator.get_state().numpy().tobytes(), random._inst.getstate()))


def identity(value: Any) -> Any:
    """Is the same for a tensor or array and its reshaped views, until a tensor is written to."""
    if isinstance(value, torch.Tensor) and value.layout is torch.strided:
        return value.data_ptr(), value.numel(), value._version
    return (value.ctypes.data, value.size) if isinstance(value, np.ndarray) else id(value)


def _decoded(member: Any, given: Any) -> Snapshot | None:
    with suppress(Untranslatable, OSError):
        return images.as_decode_image_would(given) if key_of(member) in _DECODERS else None
    return None


def label_of(transform: Any) -> str:
    """A container is named with its members, since a recipe may have several."""
    inner = getattr(transform, "transforms", None)
    if not isinstance(inner, list | tuple | torch.nn.ModuleList):
        return name_of(transform)
    return f"{name_of(transform)}({', '.join(map(name_of, inner))})"


def step_notes(names: Sequence[str], done: int, reasons: dict[int, str]) -> list[Note]:
    """Returns the notes of a sequence whose first `done` steps ran as written."""
    early = f"it comes before {names[done - 1]}" if done else ""
    if done and names.count(names[done - 1]) > 1:
        early += f", which is step {done}"
    return [
        Note(name, reasons.get(number, early), _MOVE) if number < done else Note(name)
        for number, name in enumerate(names)
    ]
