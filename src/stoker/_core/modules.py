"""Submodules as attributes of their packages, and under DALI's names for them."""

import importlib
import sys
from collections.abc import Callable
from types import ModuleType


def imported_on_use(package: str, *names: str) -> Callable[[str], ModuleType]:
    """Returns a package's `__getattr__`, which imports these submodules when they are wanted."""

    def submodule(name: str) -> ModuleType:
        if name not in names:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return importlib.import_module(f"{package}.{name}")

    return submodule


def offer_submodules(package: str, *own_names: str, **others: ModuleType) -> None:
    """Makes modules importable from a package. `own_names` are for the package itself.

    Those stand for the files over which DALI spreads what the package offers.
    """
    parent = sys.modules[package]
    vars(parent).setdefault("__path__", [])
    for name, module in (dict.fromkeys(own_names, parent) | others).items():
        sys.modules[f"{package}.{name}"] = module
        vars(parent).setdefault(name, module)
