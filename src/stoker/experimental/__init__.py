"""The names that DALI keeps under `experimental`. Each is loaded when it is first used."""

import importlib
from typing import Any

__all__ = ["dynamic"]  # `torchvision` needs PyTorch, and so stays out of `import *`


def __getattr__(name: str) -> Any:
    if name in ("dynamic", "torchvision"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
