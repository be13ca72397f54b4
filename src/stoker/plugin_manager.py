"""Loads operators that are written in C, C++ or CUDA against `stoker.h`."""

import os
from pathlib import Path

from stoker._operators.custom.native import load

__all__ = ["include_dir", "load_directory", "load_library"]

_PREFIXES, _SUFFIXES = ("libstoker_", "libdali_"), (".so", ".dylib", ".dll")


def include_dir() -> str:
    """The folder that holds `stoker.h`, for a compiler's `-I`."""
    return str(Path(__file__).with_name("include"))


def load_library(library_path: str | os.PathLike[str], global_symbols: bool = False) -> None:
    """Adds a library's operators to `fn`, `ops` and dynamic mode, or raises RuntimeError.

    With `global_symbols`, libraries that are loaded later can use this one's symbols.
    """
    load(Path(library_path).absolute(), global_symbols)


def load_directory(plugin_dir_path: str | os.PathLike[str], global_symbols: bool = False) -> None:
    """Loads each library named `libstoker_*` or `libdali_*` in a folder, at any depth."""
    if not os.path.isdir(plugin_dir_path):
        raise RuntimeError(f"cannot load operators from {plugin_dir_path}: it is not a folder")
    for path in sorted(Path(plugin_dir_path).rglob("lib*")):
        if path.name.startswith(_PREFIXES) and path.suffix in _SUFFIXES:
            load_library(path, global_symbols)
