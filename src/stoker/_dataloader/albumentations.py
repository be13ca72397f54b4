"""Calls of Albumentations' transforms. The targets are moved at once, and the image is deferred.

Without a seed, the library's generators are seeded by the system when a transform is made, and
every forked worker of every epoch repeats their numbers. So such a call draws from PyTorch's seed.
"""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from stoker._dataloader import images
from stoker._dataloader.deferred import Deferred, Pending, parts_of, real
from stoker._dataloader.deferring import Note, Recorder, step_notes
from stoker._features.transforms import tracing
from stoker._features.transforms.rules.albumentations import CONTAINERS, GIVEN, Params, Size
from stoker._features.transforms.table import Step, Untranslatable, name_of
from stoker._features.transforms.tracing import Trace, Tracer


class _Calls:
    """What the calls of one `__getitem__` have in common."""

    def __init__(self) -> None:
        self.sizes: dict[Pending, Size] = {}
        self._counts: Counter[int] = Counter()
        self._seeds: dict[tuple[int, int], int] = {}

    def generators(self, nodes: Sequence[Any]) -> Params | None:
        """Returns the generators for a call, unless the program has seen to those itself."""
        root = nodes[0]
        # Only `set_random_state` makes a tree share one generator.
        is_shared = nodes[-1] is not root and nodes[-1].py_random is root.py_random
        if is_shared or any(it.seed is not None for it in nodes):
            return None
        # Deep copies of one transform have one state, and must go on drawing in step.
        self._counts[id(root)] += 1
        key = hash(repr(root.random_generator.bit_generator.state)), self._counts[id(root)]
        if key not in self._seeds:
            self._seeds[key] = int(torch.empty((), dtype=torch.int64, device="cpu").random_())
        return tracing.generators_of(self._seeds[key])


_calls: WeakKeyDictionary[Recorder, _Calls] = WeakKeyDictionary()


def targets(seeding: Callable[..., Any]) -> dict[tuple[Any, str], Callable[..., Any]]:
    """Returns what to patch, if the program has imported the library."""
    library = sys.modules.get("albumentations")
    if not hasattr(getattr(library, "BasicTransform", None), "set_random_state"):
        return {}
    names = "BasicTransform", "BaseCompose", *(key.removeprefix("A.") for key in CONTAINERS)
    classes = [getattr(library, name) for name in names if hasattr(library, name)]
    handlers = {"__call__": _call, "set_random_state": seeding}
    return {
        (cls, name): it for cls in classes for name, it in handlers.items() if name in vars(cls)
    }


def _call(recorder: Recorder, original: Any, transform: Any, /, *args: Any, **data: Any) -> Any:
    if args or not (nodes := tracing.nodes_of(transform)) or recorder.has_seeded:
        return recorder.run(original, transform, *args, **data)
    calls = _calls.get(recorder) or _calls.setdefault(recorder, _Calls())
    generators = calls.generators(nodes)
    try:
        tracer = tracing.tracer_of(transform)
        if not tracer.takes(data):
            raise Untranslatable("it is given several images, or none")
        if not recorder.is_final:
            raise Untranslatable("another transform takes its result")
    except Untranslatable as error:
        recorder.note([Note(name_of(transform), str(error))])
        with tracing.lending(nodes, generators):
            return recorder.run(original, transform, **data)

    def start(image: Any, first: int) -> Trace:
        if going_on and first == 0:
            return going_on
        if type(image) is not np.ndarray:
            raise Untranslatable(f"it is given a {name_of(image)}")
        return Trace(image, image.shape[:2], images.form_of(image), first, not recorder.is_probe)

    going_on = _going_on(calls, tracer, image := data["image"])
    data["image"] = tracing.stand_in(going_on.size, going_on.form) if going_on else real(image)
    outputs, trace = recorder.run(tracer.run, data, generators, start)
    if recorder.notes is not None:
        recorder.note(_notes(tracer))
    if trace is not None:
        mark = Step(CONTAINERS[0] + GIVEN, (("identity", hash((tracer.identity, trace.first))),))
        source, trace.source = trace.source, None  # or an earlier stand-in would count as kept
        result = recorder.defer(source, (mark,), trace.form, trace.as_written, trace.edits)
        if type(result) is Deferred:
            calls.sizes[parts_of(result)[0]] = trace.size
        outputs["image"] = result
    elif going_on and not tracer.reasons:  # no member ran
        outputs["image"] = image
    return outputs


def _going_on(calls: _Calls, tracer: Tracer, image: Any) -> Trace | None:
    """Returns a trace that goes on from an earlier call's result, if all of this one can follow."""
    if type(image) is not Deferred:
        return None
    pending, lead = parts_of(image)
    if lead or pending.is_used or pending not in calls.sizes or tracer.obstacle(0, pending.form):
        return None
    return Trace(image, calls.sizes[pending], pending.form, 0, False)


def _notes(tracer: Tracer) -> list[Note]:
    done = max(tracer.reasons, default=-1) + 1
    return step_notes([it.name for it in tracer.members], done, tracer.reasons)
