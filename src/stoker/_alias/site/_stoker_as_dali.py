"""The import hooks. Each submodule of `nvidia.dali` is the very module that stoker has."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_DALI, _VERSION = "nvidia.dali", "2.4.0"


class _Alias:
    """The finder and loader that resolve `nvidia.dali` to stoker."""

    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> "ModuleSpec | None":
        if name != _DALI and not name.startswith(f"{_DALI}."):
            return None
        if importlib.util.find_spec("stoker") is None:  # another Python, started by the program
            return None
        ours = "stoker" + name[len(_DALI) :]
        importlib.import_module(ours.rpartition(".")[0] or ours)
        if ours not in sys.modules and importlib.util.find_spec(ours) is None:
            return None
        return ModuleSpec(name, self, origin=ours, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        ours = importlib.import_module("stoker" + module.__name__[len(_DALI) :])
        if module.__name__ != _DALI:
            sys.modules[module.__name__] = ours
            return
        # The top package stays apart from stoker's, since it reports another version.
        vars(module).update(
            __version__=_VERSION,
            __all__=ours.__all__,
            __getattr__=lambda name: getattr(ours, name),
            __dir__=lambda: dir(ours),
            _is_stoker=True,
        )


class _EmptyNamespace:
    """A finder that comes last, and so supplies `nvidia` only if no package of NVIDIA's does."""

    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> "ModuleSpec | None":
        return ModuleSpec(name, None, is_package=True) if name == "nvidia" else None


def install() -> None:
    # This file may be loaded under two names, so its classes are told by where they are from.
    if not any(type(finder).__module__.endswith("_stoker_as_dali") for finder in sys.meta_path):
        sys.meta_path.insert(0, _Alias())
        sys.meta_path.append(_EmptyNamespace())
