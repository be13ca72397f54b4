"""Trees of modules that are named after the operators in them."""

import sys
from collections.abc import Mapping
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType

from stoker._core.errors import suggestion
from stoker._core.operator import Operator
from stoker._graph.aliases import ALIASES


def public_names(operators: Mapping[str, type[Operator]]) -> dict[str, type[Operator]]:
    """Each operator under its own name and its deprecated one."""
    current = {name: operator for name, operator in operators.items() if name[0] != "_"}
    return current | {old: current[new] for old, new in ALIASES.items() if new in current}


def publish(path: str, member: object) -> None:
    """Sets a module's attribute, given as a dotted path, and makes the modules on the way."""
    name, _, leaf = path.rpartition(".")
    module = _module(name)
    vars(module).setdefault("__getattr__", partial(_missing, name))
    setattr(module, leaf, member)


def _module(name: str) -> ModuleType:
    if name not in sys.modules:
        sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
        publish(name, sys.modules[name])
    return sys.modules[name]


def _missing(module: str, name: str) -> None:
    known = [other for other in vars(sys.modules[module]) if not other.startswith("_")]
    raise AttributeError(f"{module} has no operator {name!r}.{suggestion(name, known)}")
