"""Calls a function on a module as soon as that is imported, without importing it."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _Watcher:
    """A finder that lets the others find a module, and acts when it has been run."""

    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self.name, self._action, self._is_finding = name, action, False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> "ModuleSpec | None":
        if name != self.name or self._is_finding:
            return None
        self._is_finding = True  # another hook of this kind may ask all the finders too
        try:
            finders = [it for it in sys.meta_path if hasattr(it, "find_spec")]
            spec = next(filter(None, (it.find_spec(name, path, target) for it in finders)), None)
        finally:
            self._is_finding = False
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader, self._action)  # type: ignore[assignment]
        return spec


class _Loader:
    """A module's own loader, followed by an action."""

    def __init__(self, own: Any, action: Callable[[ModuleType], None]) -> None:
        self._own, self._action = own, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._own
        self._own.exec_module(module)
        self._action(module)


def after_import(name: str, action: Callable[[ModuleType], None]) -> None:
    """Acts at once if the module is there already. A name has at most one action waiting."""
    if (module := sys.modules.get(name)) is not None:
        action(module)
    elif not any(type(it) is _Watcher and it.name == name for it in sys.meta_path):
        sys.meta_path.insert(0, _Watcher(name, action))
