"""The flags for compiling an operator against `stoker.h`, under DALI's names for them."""

from pathlib import Path

__all__ = [
    "get_compile_flags",
    "get_include_dir",
    "get_include_flags",
    "get_lib_dir",
    "get_link_flags",
]


def get_lib_dir() -> str:
    """The folder that stoker is installed in."""
    return str(Path(__file__).parent)


def get_include_dir() -> str:
    """The folder that holds `stoker.h`."""
    return str(Path(__file__).with_name("include"))


def get_include_flags() -> list[str]:
    return [f"-I{get_include_dir()}"]


def get_compile_flags() -> list[str]:
    return get_include_flags()


def get_link_flags() -> list[str]:
    """No flags: an operator links against nothing of stoker's."""
    return []
