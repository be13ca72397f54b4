"""Trees of modules that are named after the operators in them."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType

from stoker._core.errors import suggestion
from stoker._core.operator import Operator
from stoker._graph.aliases import ALIASES
from stoker._graph.entry_points import load_entry_points

Offer = Callable[[str, type[Operator]], None]

_makers: dict[str, dict[str, Callable[[], object]]] = {}
_front_ends: list[Offer] = []


def public_names(operators: Mapping[str, type[Operator]]) -> dict[str, type[Operator]]:
    """Each operator under its own name and its deprecated one."""
    current = {name: operator for name, operator in operators.items() if name[0] != "_"}
    return current | {old: current[new] for old, new in ALIASES.items() if new in current}


def publish(path: str, make: Callable[[], object]) -> None:
    """Gives a module an attribute, named by a dotted path, and makes the modules on the way.

    The attribute is made when it is first used: most programs use few of the operators.
    """
    name, _, leaf = path.rpartition(".")
    module = _module(name)
    if name not in _makers:
        _makers[name] = {}
        vars(module).update(__getattr__=partial(_member, name), __dir__=partial(_names, name))
    if leaf in _makers[name]:  # what the module defines itself is never replaced
        vars(module).pop(leaf, None)
    elif leaf in vars(module):
        return
    _makers[name][leaf] = make


def follow_registry(operators: Mapping[str, type[Operator]], offer: Offer) -> None:
    """Has a front end offer these operators, and any that are registered later."""
    _front_ends.append(offer)
    for name, declaration in public_names(operators).items():
        offer(name, declaration)


def announce(declaration: type[Operator]) -> None:
    for offer in _front_ends:
        offer(declaration.name, declaration)


def _module(name: str) -> ModuleType:
    if name not in sys.modules:
        module = sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
        publish(name, lambda: module)
    return sys.modules[name]


def _names(module: str) -> list[str]:
    return sorted({*vars(sys.modules[module]), *_makers[module]})


def _member(module: str, name: str) -> object:
    if name not in _makers[module] and not name.startswith("_"):
        load_entry_points()
    if name in _makers[module]:
        return vars(sys.modules[module]).setdefault(name, _makers[module][name]())
    known = [other for other in _names(module) if not other.startswith("_")]
    if name == "__all__":
        return known
    raise AttributeError(f"{module} has no operator {name!r}.{suggestion(name, known)}")
