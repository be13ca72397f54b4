"""Opens a native library, checks what it describes, and registers its operators."""

import ctypes
import mmap
import os
from pathlib import Path
from typing import Any

from stoker._core import kinds
from stoker._core.schema import REQUIRED, Argument, Input, option, per_sample
from stoker._operators.custom import abi
from stoker._operators.custom.base import check_name
from stoker._operators.custom.native import NativeOperator

_MOST_OPERANDS = 256
# The name of DALI's library, and its C++ namespace as the two ABIs spell it.
_MARKS_OF_DALI = (b"libdali.so", b"_ZN4dali", b"@dali@@")


def load(path: Path, global_symbols: bool) -> None:
    try:
        _refuse_dali_plugin(path)
        library = ctypes.CDLL(
            str(path), ctypes.RTLD_GLOBAL if global_symbols else ctypes.RTLD_LOCAL
        )
        declarations = list(map(_members, _operators(library)))
    except (OSError, ValueError, TypeError) as error:
        raise RuntimeError(f"cannot load the operators in {path}: {error}") from error
    for name, members in declarations:
        type(name.rpartition(".")[2], (NativeOperator,), members, name=name)


def _refuse_dali_plugin(path: Path) -> None:
    """Before it is opened, which would load DALI or fail on a symbol that explains nothing."""
    if os.path.getsize(path) == 0:
        raise ValueError("the file is empty")
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        is_ours = contents.find(abi.ENTRY_POINT.encode()) >= 0
        if not is_ours and any(contents.find(mark) >= 0 for mark in _MARKS_OF_DALI):
            raise ValueError(
                "it was built for DALI's C++ interface, whose classes exist only in DALI's own "
                "library. Port it to stoker.h, in `plugin_manager.include_dir()`"
            )


def _operators(library: ctypes.CDLL) -> list[abi.Operator]:
    if not hasattr(library, abi.ENTRY_POINT):
        raise ValueError(f"it exports no function `{abi.ENTRY_POINT}`; see stoker.h")
    entry = library[abi.ENTRY_POINT]
    entry.restype = ctypes.POINTER(abi.Plugin)
    if not (found := entry()):
        raise ValueError(f"`{abi.ENTRY_POINT}` returned a null pointer")
    plugin = found.contents
    if plugin.abi_version != abi.VERSION:
        raise ValueError(
            f"it was built for version {plugin.abi_version} of stoker.h, and this is {abi.VERSION}"
        )
    return [plugin.operators[index] for index in range(plugin.operator_count)]


def _text(value: bytes | None) -> str:
    return (value or b"").decode()


def _members(described: abi.Operator) -> tuple[str, dict[str, Any]]:
    check_name(name := _text(described.name))
    inputs, outputs = described.input_count, described.output_count
    if not (0 <= inputs <= _MOST_OPERANDS and 0 < outputs <= _MOST_OPERANDS):
        raise ValueError(f"{name} cannot have {inputs} inputs and {outputs} outputs")
    if not (described.run_cpu or described.run_gpu):
        raise ValueError(f"{name} has neither `run_cpu` nor `run_gpu`")
    if not (inputs or described.setup):
        raise ValueError(f"{name} has no input, so it needs a `setup`")
    arguments: dict[str, Argument[Any]] = {}
    for index in range(described.argument_count):
        key = _text((argument := described.arguments[index]).name)
        if not key.isidentifier() or key in arguments or key in _RESERVED:
            raise ValueError(f"{name} cannot have an argument named {key!r}")
        arguments[key] = _argument(argument)
    return name, arguments | {
        "__doc__": _text(described.doc),
        "described": described,
        "argument_names": tuple(arguments),
        "inputs": tuple(Input(f"input{n}", "A batch.") for n in range(inputs)),
        "devices": ("cpu", "gpu") if described.run_gpu else ("cpu",),
    }


_RESERVED = {
    *dir(NativeOperator),
    *("name", "described", "argument_names", "given", "input_count", "iteration", "batch_size"),
}


def _argument(described: abi.Argument) -> Argument[Any]:
    doc, default = _text(described.doc), described.default_value
    if described.kind == abi.TEXT:
        return option(kinds.TEXT, REQUIRED if default is None else default.decode(), doc)
    if described.kind not in (abi.INTEGER, abi.REAL):
        raise ValueError(f"the argument {_text(described.name)!r} has kind {described.kind}")
    kind, parse = (kinds.FLOAT, float) if described.kind == abi.REAL else (kinds.INT, int)
    return per_sample(kind, REQUIRED if default is None else parse(default), doc)
