"""Writes type stubs for the front ends, whose members are made from the registry on import.

They are not committed. Building or installing the package makes them, through `hatch_build.py`.
The argument is the folder to write `stoker/` in; by default it is `src`.
"""

import importlib
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

SOURCES = Path(__file__).resolve().parent.parent / "src"
# Each front end, with the type of an operator's output there.
FRONT_ENDS = {"stoker.fn": "DataNode", "stoker.ops": "DataNode", "stoker.dynamic": "Batch | Tensor"}
HEADER = """\
# Generated from the operators' declarations. Do not edit.

import builtins
import enum
import os
from collections import abc
from typing import Any, Literal

from stoker._core.enums import DALIDataType
from stoker._core.enums import DALIImageType
from stoker._core.enums import DALIInterpType
"""
IMPORTS = {
    "DataNode": "from stoker._graph.nodes import DataNode",
    "Batch | Tensor": "from stoker.dynamic._data import Batch, Tensor",
}
SIMPLE = {
    "int": "int",
    "float": "float",
    "bool": "builtins.bool | int",  # dynamic mode has a `bool` of its own
    "str": "str | os.PathLike[str]",
    "float or pair of float": "float | abc.Sequence[float]",
    "DALIImageType": "DALIImageType",
    "DALIInterpType": "DALIInterpType | str | enum.Enum",
}


def annotation(facts: str, computed: str) -> str:
    """From an argument's line in the docstring, such as "float, constant or per sample"."""
    label = re.split(r", (?:constant or per sample|default|required)", facts)[0]
    item = label.partition(" or list of ")[0]
    if re.fullmatch(r"'\w+'( or '\w+')*", label):
        kind = f"Literal[{label.replace(' or ', ', ')}]"
    elif item not in SIMPLE:  # as for a dtype, which may be any library's
        return "Any"
    elif item != label:
        kind = f"{SIMPLE[item]} | abc.Sequence[{SIMPLE[item]}] | Any"  # or any library's array
    else:
        kind = SIMPLE[item]
    return f"{kind} | {computed} | None" if "per sample" in facts else f"{kind} | None"


def parameters(member: Any, computed: str) -> str:
    described = dict(re.findall(r"^(\w+) : (.*)$", member.__doc__, re.MULTILINE))
    typed = [
        parameter.replace(
            name=parameter.name.removeprefix("__"),
            annotation=Verbatim(annotation(described.get(parameter.name, ""), computed)),
            default=parameter.empty if parameter.default is parameter.empty else Verbatim("..."),
        )
        for parameter in inspect.signature(member).parameters.values()
    ]
    return str(inspect.Signature(typed))[1:-1]


class Verbatim(str):
    def __repr__(self) -> str:
        return self


def docstring(member: Any) -> str:
    lines = []
    for line in member.__doc__.replace("\\", "\\\\").splitlines():
        indent = "    " if line.startswith("    ") or " : " in line else ""
        lines += textwrap.wrap(line, 92, subsequent_indent=indent) or [""]
    return textwrap.indent('"""{}\n"""'.format("\n".join(lines)), "    ")


def declaration(module: ModuleType, name: str, member: Any, computed: str) -> str:
    if isinstance(member, ModuleType):
        return f"from {module.__name__} import {name} as {name}"
    if "__signature__" not in getattr(member, "__dict__", ()):
        if callable(member) and hasattr(member, "__qualname__"):
            return f"from {member.__module__} import {member.__name__} as {name}"
        kind = type(member)
        return f"from {kind.__module__} import {kind.__name__}\n{name}: {kind.__name__}"
    if not isinstance(member, type):
        return f"def {name}({parameters(member, computed)}) -> Any:\n{docstring(member)}"
    base = member.__base__
    assert base is not None
    return (
        f"from {base.__module__} import {base.__name__}\n"
        f"class {name}({base.__name__}):\n{docstring(member)}\n"
        f"    def __init__(self, {parameters(member, computed)}) -> None: ..."
    )


def stubs(module: ModuleType, computed: str) -> Iterator[tuple[Path, str]]:
    members = {name: getattr(module, name) for name in dir(module) if name[0] != "_"}
    inner = [member for member in members.values() if isinstance(member, ModuleType)]
    for child in inner:
        yield from stubs(child, computed)
    if not inner and not any(
        "__signature__" in getattr(x, "__dict__", ()) for x in members.values()
    ):
        return  # its source says it all
    text = "\n".join(declaration(module, *item, computed) for item in members.items())
    imports = re.findall(r"^from .*\n", text + "\n", re.MULTILINE)
    rest = re.sub(r"^from .*\n", "", text + "\n", flags=re.MULTILINE)
    path = Path(*module.__name__.split("."))
    own = "" if any("import Batch as" in line for line in imports) else IMPORTS[computed] + "\n"
    yield (
        path / "__init__.pyi" if inner else path.with_suffix(".pyi"),
        HEADER + own + "".join(dict.fromkeys(imports)) + rest,
    )


def main(root: Path) -> None:
    sys.path.insert(0, str(SOURCES))  # a build has not installed the package
    wanted = {
        root / path: text
        for name, computed in FRONT_ENDS.items()
        for path, text in stubs(importlib.import_module(name), computed)
    }
    for path in set(root.glob("stoker/**/*.pyi")) - wanted.keys():
        path.unlink()
    for path, text in wanted.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else SOURCES)
