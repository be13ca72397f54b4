"""The runtime that rewritten functions call. On plain values, each call does what Python does."""

import functools
import numbers
import sys
from collections.abc import Callable, Hashable, MutableMapping
from contextlib import suppress
from contextvars import ContextVar
from types import CellType, FunctionType, MethodType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from stoker._core.errors import Origin
from stoker._core.operator import REGISTRY
from stoker._core.scalars import ScalarConstant
from stoker._graph.nodes import DataNode, as_node, call, current_definition
from stoker._operators.control.rewriting import RESULT, RUNTIME, recompiled

MISSING: Any = object()

KEEP_AS_WRITTEN = "_stoker_do_not_convert"
_LIBRARIES = sys.stdlib_module_names | {"stoker", "numpy", "numba", "scipy", "torch", "PIL"}
_CONSTANTS = (numbers.Real, np.generic, np.ndarray, ScalarConstant)


class Target(NamedTuple):
    """An assignment target: an attribute or an item. A variable is an attribute of its cell."""

    owner: Any
    key: Any
    is_item: bool
    variable: str | None = None

    def __str__(self) -> str:
        return f"`{self.variable or (f'[{self.key!r}]' if self.is_item else f'.{self.key}')}`"

    def read(self) -> Any:
        if not self.is_item:
            try:
                return getattr(self.owner, self.key, MISSING)
            except ValueError:  # an empty cell
                return MISSING
        is_there = isinstance(self.owner, list) or self.key in self.owner
        return self.owner[self.key] if is_there else MISSING

    def write(self, value: Any) -> None:
        if value is not MISSING and self.is_item:
            self.owner[self.key] = value
        elif value is not MISSING:
            setattr(self.owner, self.key, value)
        elif self.is_item:
            self.owner.pop(self.key, None)
        else:
            with suppress(AttributeError):
                delattr(self.owner, self.key)


# The targets that the innermost conditional on a node may change, with their values before it.
Journal = dict[Hashable, tuple[Target, Any]]
JOURNAL: ContextVar[Journal | None] = ContextVar("journal", default=None)


def record(target: Target) -> None:
    if (journal := JOURNAL.get()) is not None:
        journal.setdefault((id(target.owner), target.key, target.is_item), (target, target.read()))


def watched(owner: Any) -> Any:
    """Returns a proxy for `owner` that journals assignments to its attributes and items."""
    if JOURNAL.get() is None:
        return owner

    def record_item(key: Any) -> None:
        if isinstance(owner, MutableMapping):
            record(Target(owner, key, True))
        elif isinstance(owner, list) and isinstance(key, int) and -len(owner) <= key < len(owner):
            record(Target(owner, key % len(owner), True))

    class Watched:
        def __getattribute__(self, name: str) -> Any:
            return getattr(owner, name)

        def __setattr__(self, name: str, value: Any) -> None:
            record(Target(owner, name, False))
            setattr(owner, name, value)

        def __delattr__(self, name: str) -> None:
            record(Target(owner, name, False))
            delattr(owner, name)

        def __getitem__(self, key: Any) -> Any:
            return owner[key]

        def __setitem__(self, key: Any, value: Any) -> None:
            record_item(key)
            owner[key] = value

        def __delitem__(self, key: Any) -> None:
            if isinstance(owner, MutableMapping):
                record_item(key)
            del owner[key]

    return Watched()


def converted(function: Any) -> Any:
    """Returns an equivalent callable that can branch on nodes."""
    if isinstance(function, FunctionType):
        return _converted_function(function)
    if isinstance(function, MethodType):
        return MethodType(converted(function.__func__), function.__self__)
    if function is map or function is functools.reduce:
        return lambda step, *rest, **options: function(converted(step), *rest, **options)
    if isinstance(function, type) or KEEP_AS_WRITTEN in getattr(function, "__dict__", ()):
        return function
    if type(function) is functools.partial:
        return functools.partial(converted(function.func), *function.args, **function.keywords)
    method = next((vars(c)["__call__"] for c in type(function).__mro__ if "__call__" in vars(c)), 0)
    if isinstance(method, FunctionType) and not hasattr(type(function), KEEP_AS_WRITTEN):
        return MethodType(converted(method), function)
    return function


def _converted_function(function: FunctionType) -> FunctionType:
    old, package = function.__code__, function.__globals__.get("__name__", "").partition(".")[0]
    if package in _LIBRARIES or hasattr(function, KEEP_AS_WRITTEN) or RUNTIME in old.co_freevars:
        return function
    if (code := recompiled(old, old.co_filename)) is None:
        return function
    cells = dict(zip(old.co_freevars, function.__closure__ or (), strict=True))
    cells[RUNTIME] = CellType(sys.modules[__name__])
    closure = tuple(cells[name] for name in code.co_freevars)
    result = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    result.__kwdefaults__ = function.__kwdefaults__
    return result


class If:
    """One conditional. On a node, both branches are defined, and what they assign is merged."""

    def __init__(self, test: Any, variables: Any = None, global_names: str = "") -> None:
        self._holds = None if isinstance(test, DataNode) else bool(test)
        if self._holds is not None:
            return
        self._sides = call(REGISTRY["_branch"], [test], {}, "the condition")
        self._origin = self._sides[0]._node.origin
        self._definition = current_definition()
        self._outer = self._definition.branch
        self._journal: Journal = {}
        self._outer_journal = JOURNAL.get()
        JOURNAL.set(self._journal)
        if variables is not None:
            names = variables.__code__.co_freevars
            for name, cell in zip(names, variables.__closure__, strict=True):
                record(Target(cell, "cell_contents", False, "return" if name == RESULT else name))
            for name in global_names.split():
                record(Target(variables.__globals__, name, True, name))

    def begin_true(self) -> bool:
        if self._holds is not None:
            return self._holds
        self._definition.branch = self._sides[0]
        return True

    def begin_false(self) -> bool:
        if self._holds is not None:
            return not self._holds
        self._if_true = self._undo(self._sides[0])
        self._definition.branch = self._sides[1]
        return True

    def end(self) -> None:
        if self._holds is not None:
            return
        if_false = self._undo(self._sides[1])
        self._definition.branch = self._outer
        JOURNAL.set(self._outer_journal)
        for key, (target, before) in self._journal.items():
            first, second = self._if_true.get(key, before), if_false[key]
            if first is before and second is before:
                continue
            record(target)
            if target.variable is None and (first is MISSING or second is MISSING):
                # Such as an entry in a cache. A node among these still cannot leave its branch.
                target.write(second if first is MISSING else first)
            else:
                target.write(self.merged(first, second, str(target)))

    def leave(self, jump: str) -> None:
        if self._holds is None:
            raise RuntimeError(
                f"`{jump}` cannot leave the condition at {self._where()}, which differs from "
                "sample to sample; set a variable in both branches instead"
            )

    def _where(self) -> str:
        return f"{self._origin.file}:{self._origin.line}"

    def _undo(self, side: DataNode) -> dict[Any, Any]:
        """Restores the values from before the branch, and returns those that it ended with."""
        check_branch_is(side)
        values = {key: target.read() for key, (target, _) in self._journal.items()}
        for key, (target, before) in reversed(self._journal.items()):
            if values[key] is not before:
                target.write(before)
        return values

    def merged(self, first: Any, second: Any, subject: str) -> Any:
        if first is second:
            return first
        for value in (first, second):
            if isinstance(value, _Unusable):
                return value
        if first is MISSING or second is MISSING:
            return _Unusable(
                f"{subject} is set in only one branch of the condition at {self._where()}; "
                "set it in the other branch too, or before the `if`"
            )
        if type(first) is type(second):
            if isinstance(first, str | bytes | numbers.Real) and first == second:
                return first
            if isinstance(first, dict) and first.keys() == second.keys():
                return {k: self.merged(first[k], second[k], f"{subject}[{k!r}]") for k in first}
            if isinstance(first, list | tuple) and len(first) == len(second):
                pairs = enumerate(zip(first, second, strict=True))
                items = [self.merged(a, b, f"{subject}[{index}]") for index, (a, b) in pairs]
                return getattr(first, "_make", type(first))(items)
        if not all(isinstance(value, (DataNode, *_CONSTANTS)) for value in (first, second)):
            return _Unusable(
                f"{subject} is {type(first).__name__} in one branch of the condition at "
                f"{self._where()} and a different {type(second).__name__} in the other; only "
                "nodes, numbers, arrays and like containers of them can differ between samples"
            )
        definition = self._definition
        nodes = [as_node(value, subject) for value in (first, second)]
        try:
            values = list(map(definition.within, self._sides, nodes))
        except RuntimeError as error:  # as for a local of a function that one branch called
            return _Unusable(str(error))
        inputs = (*values, *self._sides)
        return definition.join("_merge", inputs, self._outer, self._origin, subject=subject)


class _Unusable(DataNode):
    """A value that could not be merged. It raises an error only if something uses it."""

    def __init__(self, problem: str) -> None:
        self._problem = problem

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise RuntimeError(self._problem)

    __getattr__ = __call__ = __index__ = __float__ = __bool__ = __len__ = _refuse


def check_branch_is(expected: DataNode | None) -> None:
    if (branch := current_definition().branch) is not expected:
        origin = branch._node.origin if branch is not None else Origin.of_caller("the condition")
        raise RuntimeError(f"an exception left a branch of {origin}; catch it within that branch")


def define_with_conditionals(definition: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls a pipeline's definition with conditionals enabled."""
    token = JOURNAL.set(None)
    current_definition().convert = converted
    try:
        outputs = converted(definition)(*args, **kwargs)
    finally:
        JOURNAL.reset(token)
    check_branch_is(None)
    return outputs


def choose(test: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    if not isinstance(test, DataNode):
        return if_true() if test else if_false()
    conditional = If(test)
    conditional.begin_true()
    first = if_true()
    conditional.begin_false()
    second = if_false()
    conditional.end()
    return conditional.merged(first, second, "the result")


def both(left: Any, right: Callable[[], Any]) -> Any:
    return choose(left, right, lambda: left)


def either(left: Any, right: Callable[[], Any]) -> Any:
    return choose(left, lambda: left, right)


def truth(value: Any, negate: bool = False) -> Any:
    if not isinstance(value, DataNode):
        return bool(value) != negate
    return call(REGISTRY["_truth"], [value], {"negate": negate}, "the condition")[0]


def negation(value: Any) -> Any:
    return truth(value, negate=True)
