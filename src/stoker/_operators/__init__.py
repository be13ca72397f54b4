"""The operators' declarations and plans, by family. Importing a module registers its operators."""

import importlib
import pkgutil

from stoker._core.operator import REGISTRY, Operator


def all_operators() -> dict[str, type[Operator]]:
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return REGISTRY
