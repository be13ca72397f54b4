"""Finds what a kernel is made from, so that its cached code outlasts changes to anything else."""

import hashlib
import importlib
import re
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import NamedTuple

import numpy as np

from stoker._core.kernel import Kernel

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (stoker[\w.]*) import (?:\(([^)]*)\)|(.*))", re.MULTILINE)
_KERNEL_CODE = re.compile(
    r"^from (numba|llvmlite|stoker\._jit\.(blocks|compiling|dialect|system))\b", re.MULTILINE
)


class Sources(NamedTuple):
    digest: str
    size: int  # in characters, which is a fair guide to the time that compiling takes


def sources_of(kernel: Kernel, version: str, compiler: str) -> Sources:
    """Returns a digest of a version's module, and of the kernel code and constants it imports.

    `compiler` is the module that makes the entry point.
    """
    parts: dict[str, str] = {}
    _gather(f"{kernel.package}.{version}".rpartition(".")[0], parts)
    size = sum(len(text) for name, text in parts.items() if not name.startswith("stoker._jit"))
    _gather(compiler, parts)
    digest = hashlib.sha256(
        repr((version, kernel.block, kernel.constants, sorted(parts.items()))).encode()
    )
    return Sources(digest.hexdigest()[:16], size)


def _gather(module: str, parts: dict[str, str]) -> None:
    if module not in parts:
        parts[module] = _text(module) or ""
        modules, constants = _imports(module)
        parts.update(constants)
        for other in modules:
            _gather(other, parts)


@cache
def _imports(module: str) -> tuple[list[str], dict[str, str]]:
    """Returns the modules of kernel code that one imports, and the constants that it takes."""
    modules, constants = [], {}
    for source, listed, inline in _IMPORT.findall(_text(module) or ""):
        for name in re.findall(r"(\w+)(?: as \w+)?", listed or inline.partition("#")[0]):
            if _text(f"{source}.{name}") is not None:
                modules.append(f"{source}.{name}")
            elif _KERNEL_CODE.search(_text(source) or ""):
                modules.append(source)
            else:
                constants[f"{source}:{name}"] = _value(source, name)
    return list(dict.fromkeys(modules)), constants


def _value(module: str, name: str) -> str:
    value = getattr(importlib.import_module(module), name)
    if isinstance(value, FunctionType):  # its text is in its module, and its repr holds an address
        return _text(module) or ""
    return repr((value.dtype, value.tolist()) if isinstance(value, np.ndarray) else value)


@cache
def _text(module: str) -> str | None:
    """Returns a module's source without importing it, or None if there is no such module."""
    path = _ROOT.joinpath(*module.split("."))
    if path.name not in _listing(path.parent) and f"{path.name}.py" not in _listing(path.parent):
        return None
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")


@cache
def _listing(folder: Path) -> frozenset[str]:
    return frozenset(path.name for path in folder.glob("*"))
