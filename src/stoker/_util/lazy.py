"""What is computed or imported on first use: attributes, submodules and optional libraries."""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    """`functools.cached_property`, less the lock that Python 3.11 shares among all instances."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


def imported_on_use(package: str, *names: str) -> Callable[[str], ModuleType]:
    """Returns a package's `__getattr__`, which imports these submodules when they are wanted."""

    def submodule(name: str) -> ModuleType:
        if name not in names:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return importlib.import_module(f"{package}.{name}")

    return submodule


def offer_submodules(package: str, *own_names: str, **others: ModuleType) -> None:
    """Makes `others` importable from a package, and the package itself under `own_names`.

    `own_names` stand for the files over which DALI spreads what the package offers.
    """
    parent = sys.modules[package]
    vars(parent).setdefault("__path__", [])
    for name, module in (dict.fromkeys(own_names, parent) | others).items():
        sys.modules[f"{package}.{name}"] = module
        vars(parent).setdefault(name, module)


def how_to_install(extra: str) -> str:
    return f'run `pip install ".[{extra}]"` in a clone of stoker'


@contextmanager
def needing(user: str, *packages: str, requirements: str = "", extra: str = "") -> Iterator[None]:
    """Wraps imports, so that the error for a missing one of `packages` says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        by_root = {package.partition(".")[0]: package for package in packages}
        if (missing := by_root.get((error.name or "").partition(".")[0])) is None:
            raise
        if extra:
            advice = how_to_install(extra)
        else:
            advice = f"install it with `pip install {requirements or ' '.join(packages)}`"
        raise ModuleNotFoundError(f"{user} needs {missing}; {advice}", name=missing) from None


def import_extra(module: str, extra: str, purpose: str) -> Any:
    package = module if module.startswith("backports.") else module.partition(".")[0]
    with needing(purpose, package, extra=extra):
        return importlib.import_module(module)
