"""Runs Albumentations' own code beside a stand-in for the image, and notes the image's edits.

The library draws the parameters, and moves boxes, masks and key points. It does so in shallow
copies of the program's transforms, whose image goes to a reader in place of `apply`.
"""

import copy
import math
import operator
import random
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._features.transforms.canvas import HW_ARRAY, Form
from stoker._features.transforms.rules.albumentations import (
    CONTAINERS,
    GIVEN,
    READERS,
    Params,
    Size,
)
from stoker._features.transforms.table import Step, Untranslatable, describe, key_of, name_of
from stoker._features.transforms.translating import Edit, trial

VERSION = "2.0.8"  # whose arithmetic the rules follow; it has changed between patch releases

_SEQUENCES = "A.Compose", "A.Sequential"
_IMAGES = frozenset({"image", "images", "volume", "volumes"})
_GENERATORS = "random_generator", "py_random"
_PASSING = frozenset({"params", "seed", *_GENERATORS})  # attributes that are no settings
_MOST_TRACERS = 32
_QUICK_FILTERS = 0, 1  # OpenCV's nearest and linear


def stand_in(size: Size, form: Form) -> Array:
    """Returns an array of the image's shape that has one byte of memory."""
    shape = size if form.kind == HW_ARRAY else (*size, form.channels)
    return np.ndarray(shape, np.uint8, b"\0", strides=(0,) * len(shape))


def nodes_of(transform: Any) -> list[Any]:
    """Returns the transforms and containers of a tree."""
    if "py_random" not in getattr(transform, "__dict__", ()):
        return []
    inner = getattr(transform, "transforms", ())
    members = inner if isinstance(inner, list | tuple) else ()
    return [transform, *(it for member in members for it in nodes_of(member))]


def generators_of(seed: int) -> Params:
    """Seeds this thread's pair of generators, which costs far less than making them."""
    _local.py_random.seed(seed)
    state = {"state": _local.py_random.getrandbits(128), "inc": 1}
    _local.random_generator.bit_generator.state = _local.blank_state | {"state": state}
    return {name: getattr(_local, name) for name in _GENERATORS}


@contextmanager
def lending(nodes: Sequence[Any], generators: Params | None) -> Iterator[None]:
    """Has the program's own transforms draw from these generators for a while."""
    kept = [(vars(it), {name: getattr(it, name) for name in generators or ()}) for it in nodes]
    try:
        for attributes, _ in kept:
            attributes.update(generators or ())
        yield
    finally:
        for attributes, own in kept:
            attributes.update(own)


class Trace:
    """What is to be done to `source`. `size` and `form` are those of the result."""

    def __init__(self, source: Any, size: Size, form: Form, first: int, may_cut: bool) -> None:
        self.source, self.size, self.form, self.may_cut = source, size, form, may_cut
        self.first = first  # the member with which it starts
        self.edits: list[Edit] = []
        self.applied: list[tuple[Any, Params]] = []

    def as_written(self, image: Any) -> Any:
        """Has the library apply the same parameters."""
        for leaf, params in self.applied:
            if "sigma" in params:
                params = _with_noise(leaf, params, image)
            image = type(leaf).apply_with_params(leaf, params, image=image)["image"]
        return image

    def cut_source(self, params: Params) -> Params:
        """Takes a first crop as a view, so that the rest of the image is never copied."""
        left, top, right, bottom = params["crop_coords"]
        if params.get("pad_params") or not (
            0 <= top < bottom <= self.size[0] and 0 <= left < right <= self.size[1]
        ):
            return params
        self.source = self.source[top:bottom, left:right]
        self.size = height, width = self.source.shape[:2]
        return params | {"crop_coords": (0, 0, width, height)}

    def is_quicker_now(self, leaf: Any, given: Params) -> bool:
        """Whether a first resize by OpenCV costs less than a copy of the larger image would."""
        is_first_resize = self.may_cut and not self.edits and given.get("is_area") is False
        return (
            is_first_resize
            and leaf.interpolation in _QUICK_FILTERS
            and 2 * math.prod(given["size"]) < math.prod(self.size)
        )


def _with_noise(leaf: Any, params: Params, image: Array) -> Params:
    """Returns the parameters of `GaussNoise` for the numbers that `Tracer._draw_noise` drew."""
    fixed = copy.copy(leaf)
    fixed.std_range, fixed.mean_range = (params["sigma"],) * 2, (params["mean"],) * 2
    fixed.py_random = random.Random(0)
    fixed.random_generator = SimpleNamespace(integers=lambda *_: params["seed"])
    return params | type(leaf).get_params_dependent_on_data(fixed, params, {"image": image})


class _Member(NamedTuple):
    name: str
    steps: tuple[Step, ...]  # for a trial
    reason: str = ""


Start = Callable[[Any, int], Trace]  # takes the image that reaches a member, and that one's number


class Tracer:
    """A copy of a tree. Its members are those of an outer `Compose`, or else the tree alone.

    It raises `Untranslatable` if no member can be traced. Only one thread may use it.
    """

    def __init__(self, transform: Any) -> None:
        if (version := getattr(sys.modules.get("albumentations"), "__version__", "")) != VERSION:
            raise Untranslatable(f"Albumentations {VERSION} is translated, and this is {version}")
        is_compose = key_of(transform) == "A.Compose"
        self.nodes = nodes_of(transform)
        self._settings = self._current_settings()
        self._copies: list[tuple[Params, Params]] = []  # the attributes of a copy and its original
        self._as_written: list[Any] = []
        self._trace: Trace | None = None
        self._start: Start | None = None
        self._number = 0  # of the member that is running
        self._other_images = _IMAGES - {"image"} | {
            name
            for it in self.nodes
            for name, to in it._additional_targets.items()
            if to in _IMAGES
        }
        self.members: list[_Member] = []
        gates = [self._member(it) for it in (transform.transforms if is_compose else [transform])]
        if not is_compose and self.members[0].reason:  # its caller may be its own `__call__`
            raise Untranslatable(self.members[0].reason)
        self._root = self._container(transform, gates) if is_compose else gates[0]
        self._first = max((n + 1 for n, it in enumerate(self.members) if it.reason), default=0)
        self._obstacles: dict[tuple[int, Form], tuple[int, str] | None] = {}
        self.identity = hash(tuple(self.members))
        self.reasons: dict[int, str] = {}  # why members of the last call ran as written

    def _current_settings(self) -> list[Any]:
        found: list[Any] = []
        for attributes in map(vars, self.nodes):
            found += [it for name, it in attributes.items() if name not in _PASSING]
            found += [
                *attributes.get("transforms", ()),
                *attributes["_additional_targets"].values(),
            ]
        return found

    @property
    def is_current(self) -> bool:
        """Whether the program has left its transforms as they were."""
        now = self._current_settings()
        return len(now) == len(self._settings) and all(map(operator.is_, now, self._settings))

    # Copying

    def _member(self, transform: Any) -> Callable[..., Params]:
        steps, count, reason = list[Step](), len(self._copies), ""
        try:
            traced = self._copy(transform, steps, False)
        except Untranslatable as error:
            del self._copies[count:]
            self._as_written += nodes_of(transform)
            traced, reason = transform, str(error)
        self.members.append(_Member(name_of(transform), tuple(steps), reason))
        return partial(self._enter, len(self.members) - 1, traced)

    def _copy(self, transform: Any, steps: list[Step], is_branch: bool) -> Any:
        key = key_of(transform)
        if key not in CONTAINERS:
            return self._leaf(transform, steps, is_branch)
        is_branch, members = is_branch or transform.p < 1 or key not in _SEQUENCES, []
        for member in transform.transforms:
            try:
                members.append(self._copy(member, steps, is_branch))
            except Untranslatable as error:
                raise Untranslatable(f"it holds {name_of(member)}, and {error}") from None
        return self._container(transform, members)

    def _twin(self, transform: Any) -> Any:
        twin = copy.copy(transform)
        self._copies.append((vars(twin), vars(transform)))
        return twin

    def _container(self, transform: Any, members: list[Any]) -> Any:
        if transform.replay_mode or transform.save_applied_params:
            raise Untranslatable("it saves or replays its parameters")
        if replaced := [
            name for name in vars(transform) if callable(getattr(type(transform), name, 0))
        ]:
            raise Untranslatable(f"its `{replaced[0]}` has been replaced")
        twin = self._twin(transform)
        twin.transforms = members
        return twin

    def _leaf(self, transform: Any, steps: list[Step], is_branch: bool) -> Any:
        if key_of(transform) + GIVEN not in READERS:
            raise Untranslatable("there is no rule for it")
        step = describe(transform, GIVEN)
        branch = Step("v2.RandomApply", (("transforms", (step,)), ("p", 0.5)))
        steps.append(branch if is_branch or transform.p < 1 else step)
        twin = self._twin(transform)
        twin.apply_with_params = partial(self._apply, twin, len(self._copies), step)
        if step.key == f"A.GaussNoise{GIVEN}":
            twin.get_params_dependent_on_data = partial(self._draw_noise, twin)
        return twin

    # Running

    def obstacle(self, first: int, form: Form) -> tuple[int, str] | None:
        """Returns a member from `first` on that must run as written for that form, and why."""
        if first < self._first:
            return self._first - 1, self.members[self._first - 1].reason
        if (first, form) not in self._obstacles:
            found, reached = None, form
            for number, member in enumerate(self.members[first:], first):
                _, reached, reason = trial(member.steps, reached)
                if reason:
                    found = number, reason
                    break
            self._obstacles[first, form] = found
        return self._obstacles[first, form]

    def takes(self, data: Params) -> bool:
        """Whether the arguments of a call have one image."""
        return "image" in data and self._other_images.isdisjoint(data)

    def run(
        self, data: Params, generators: Params | None, start: Start
    ) -> tuple[Params, Trace | None]:
        """Returns the outputs, whose image is a stand-in if there is a trace.

        `start` may raise `Untranslatable`. Without `generators`, each transform uses its own.
        """
        for twin, original in self._copies:
            twin.update(generators or {name: original[name] for name in _GENERATORS})
        self.reasons = {n: it.reason for n, it in enumerate(self.members) if it.reason}
        self._start = start
        try:
            with lending(self._as_written, generators):
                return self._root(**data), self._trace
        finally:
            self._trace = self._start = None
            for twin, original in self._copies:
                if "params" in twin:  # which `get_applied_params` returns
                    original["params"] = twin["params"]

    def _enter(self, number: int, member: Any, /, **data: Any) -> Params:
        if self._trace is None and number > max(self.reasons, default=-1):
            assert self._start is not None
            try:
                trace = self._start(data["image"], number)
            except Untranslatable as error:
                self.reasons[number] = str(error)
            else:
                if obstacle := self.obstacle(number, trace.form):
                    self.reasons[obstacle[0]] = obstacle[1]
                else:
                    self._trace, data["image"] = trace, stand_in(trace.size, trace.form)
        self._number = number
        return member(**data)

    def _apply(self, leaf: Any, order: int, step: Step, params: Params, /, **data: Any) -> Params:
        apply: Callable[..., Params] = partial(type(leaf).apply_with_params, leaf, params)
        if (trace := self._trace) is None:
            return apply(**data)
        own = params
        if trace.may_cut and not trace.edits and "crop_coords" in params:
            own = trace.cut_source(params)
        try:
            given, size = READERS[step.key](leaf, own, trace.size)
        except Untranslatable as error:  # for this image alone
            if trace.source is None:
                raise
            self._trace, self.reasons[self._number] = None, str(error)
            trace.applied.append((leaf, own))
            image = trace.as_written(np.asarray(trace.source))
        else:
            if given is not None and trace.is_quicker_now(leaf, given):
                trace.source, trace.size = leaf.apply(trace.source, **own), size
            elif given is not None:
                trace.edits.append(Edit(order, step, given))
                trace.applied.append((leaf, own))
                trace.size, trace.form = size, trial((step,), trace.form).form
            image = stand_in(trace.size, trace.form)
        data["image"] = None  # which the library passes over
        return apply(**data) | {"image": image}

    def _draw_noise(self, leaf: Any, params: Params, data: Params) -> Params:
        """Uses up the numbers that `GaussNoise` does, without making its noise."""
        if self._trace is None:
            return type(leaf).get_params_dependent_on_data(leaf, params, data)
        sigma, mean = (leaf.py_random.uniform(*it) for it in (leaf.std_range, leaf.mean_range))
        return {"sigma": sigma, "mean": mean, "seed": int(leaf.random_generator.integers(0, 2**16))}


class _Local(threading.local):
    def __init__(self) -> None:
        self.tracers: dict[int, Tracer] = {}  # each holds its tree, so no id comes twice
        self.py_random, self.random_generator = random.Random(0), np.random.default_rng(0)
        self.blank_state = dict(self.random_generator.bit_generator.state)


_local = _Local()


def tracer_of(transform: Any) -> Tracer:
    """Returns this thread's tracer for a tree as it now is."""
    tracers = _local.tracers
    if (tracer := tracers.pop(id(transform), None)) is None or not tracer.is_current:
        tracer = Tracer(transform)
    if len(tracers) >= _MOST_TRACERS:
        del tracers[next(iter(tracers))]
    tracers[id(transform)] = tracer
    return tracer


def albumentations_edits(
    transform: Any, size: Size, form: Form, seed: int
) -> tuple[list[Edit], Form]:
    """Returns the edits of one image of that (H, W) and form, and its form after them.

    They depend on `seed` alone, even if the transform has a seed of its own. It raises
    `Untranslatable` if any part would have to run as written.
    """
    if not nodes_of(transform):
        raise Untranslatable(f"{name_of(transform)} is not one of Albumentations' transforms")
    tracer, size = tracer_of(transform), (int(size[0]), int(size[1]))
    if obstacle := tracer.obstacle(0, form):
        name = tracer.members[obstacle[0]].name
        raise Untranslatable(f"{name} cannot be translated: {obstacle[1]}")
    data: Params = {"image": stand_in(size, form)}
    for name, processor in transform.processors.items():
        data |= {it: [] for it in (name, *(processor.params.label_fields or ()))}
    _, trace = tracer.run(
        data, generators_of(int(seed)), lambda _, first: Trace(None, size, form, first, False)
    )
    return ([], form) if trace is None else (trace.edits, trace.form)
