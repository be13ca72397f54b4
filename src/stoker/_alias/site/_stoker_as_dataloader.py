"""Makes PyTorch's names for its DataLoader give ours, which is imported when one is first used."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

SWITCH = "STOKER_REPLACE_DATALOADER"
_OURS = "stoker._dataloader"


def replace(torch: ModuleType) -> None:
    if importlib.util.find_spec("stoker") is None:  # another Python, started by the program
        return
    for name in "torch.utils.data", "torch.utils.data.dataloader":
        members = vars(importlib.import_module(name))
        if "DataLoader" in members:
            members["__getattr__"] = _supplier(
                name, members.pop("DataLoader"), members.get("__getattr__")
            )


def _supplier(module: str, plain: type, other: Any) -> Callable[[str], Any]:
    def member(name: str) -> Any:
        if name != "DataLoader":
            if other is None:
                raise AttributeError(f"module {module!r} has no attribute {name!r}")
            return other(name)
        # Our loader derives from PyTorch's, and runs its workers with that.
        if sys._getframe(1).f_globals.get("__name__", "").startswith(_OURS):
            return plain
        return importlib.import_module(f"{_OURS}.loader").DataLoader

    return member
