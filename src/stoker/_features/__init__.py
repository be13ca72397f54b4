"""A folder for each kind of data, with its operators, plans, formats and kernels."""

import importlib
import pkgutil

from stoker import _operators
from stoker._core.operator import REGISTRY, Operator


def all_operators() -> dict[str, type[Operator]]:
    """Returns the registry, after importing every module that may add to it.

    Operators are in `_operators`, in `_features` and in their subfolders. Deeper folders hold
    formats and kernels, which load heavy libraries, so they are left until they are used.
    """
    for folders, package in (_operators.__path__, _operators.__name__), (__path__, __name__):
        for family in pkgutil.iter_modules(folders, f"{package}."):
            inner = getattr(importlib.import_module(family.name), "__path__", [])
            for module in pkgutil.iter_modules(inner, f"{family.name}."):
                if not module.ispkg:
                    importlib.import_module(module.name)
    return REGISTRY
