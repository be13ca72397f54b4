"""Writes tests/integration/public_api.txt: each public name, with its parameters and defaults.

Every line is a promise, and a test fails if the package and the file differ. It needs the
frameworks installed, since it imports their plugins.
"""

import dataclasses
import enum
import importlib
import inspect
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import stoker
from stoker import custom
from stoker._core.operator import REGISTRY

FILE = Path(__file__).parents[1] / "tests" / "integration" / "public_api.txt"
# These classes are also the base of the built-in operators, which use more of them.
_OPERATOR = ["inputs", "map_samples", "output_count", "plan", "prepare", "validate"]
_PROMISED = {
    custom.Operator: _OPERATOR,
    custom.Seeded: [*_OPERATOR, "streams"],
    custom.Input: [],
}
_LANGUAGE = {"__init__", "__new__", "__repr__", "__str__", "__hash__", "__init_subclass__"}


def _parameters(function: Any) -> str:
    try:
        given = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return ""
    bare = [item.replace(annotation=item.empty) for item in given if item.name != "self"]
    text = re.sub(r"<(\w+\.\w+): [^>]*>", r"\1", str(inspect.Signature(bare)))
    return re.sub(r"<[^>]* at 0x\w+>", "...", text)


def _members(kind: type) -> list[str]:
    if issubclass(kind, enum.Enum):
        return [name for name in kind.__members__ if name[0] != "_"]
    own = [base for base in kind.__mro__ if base.__module__.startswith("stoker")]
    names = {name for base in own for name in vars(base) if name[0] != "_"}
    if dataclasses.is_dataclass(kind):
        return sorted(names | {field.name for field in dataclasses.fields(kind)})
    for base in own:
        methods = {name for name, value in vars(base).items() if inspect.isfunction(value)}
        names |= {name for name in methods - _LANGUAGE if name.endswith("__")}
    return sorted(names)


def _names(module: ModuleType) -> list[str]:
    """A module of operators lists its own names. Any other must have `__all__`."""
    is_generated = "__dir__" in vars(module) and module is not stoker
    names = {name for name in dir(module) if name[0] != "_"} if is_generated else {*module.__all__}
    names |= {"DataLoader"} if module is stoker else set()  # which needs PyTorch
    found = pkgutil.iter_modules(getattr(module, "__path__", []))
    for name in (it.name for it in found if it.name[0] != "_"):
        importlib.import_module(f"{module.__name__}.{name}")
        names.add(name)
    return sorted(names)


def _lines(path: str, value: Any, seen: dict[int, str]) -> Iterator[str]:
    if not (isinstance(value, ModuleType | type) or inspect.isroutine(value)):
        yield path
    elif (first := seen.setdefault(id(value), path)) != path:
        yield f"{path} is {first}"
    elif isinstance(value, ModuleType):
        for name in _names(value):
            yield from _lines(f"{path}.{name}", getattr(value, name), seen)
    elif "__signature__" in vars(value) and path.startswith(("stoker.ops.", "stoker.dynamic.")):
        yield path  # its parameters derive from the same declaration as those in `fn`
    else:
        yield path + ("" if isinstance(value, enum.EnumType) else _parameters(value))
        for name in _PROMISED.get(value, _members(value)) if isinstance(value, type) else ():
            member = getattr(value, name, None)
            yield f"{path}.{name}{_parameters(member) if inspect.isroutine(member) else ''}"


def listing() -> list[str]:
    """Without the operators that the program itself has added."""
    added = [name for name, kind in REGISTRY.items() if issubclass(kind, custom.Operator)]
    spelt = {name.partition(".")[0].replace("_", "") for name in added}
    lines = _lines("stoker", stoker, {})
    return [
        line
        for line in lines
        if not (match := re.match(r"stoker\.(?:fn|ops|dynamic)\.(\w+)", line))
        or match[1].replace("_", "").lower() not in spelt
    ]


if __name__ == "__main__":
    FILE.write_text("".join(f"{line}\n" for line in listing()), "utf-8")
