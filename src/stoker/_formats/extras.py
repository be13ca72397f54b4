"""Libraries that are installed only on request."""

import importlib
from typing import Any

from stoker._core.frameworks import needing


def import_extra(module: str, extra: str, purpose: str) -> Any:
    package = module if module.startswith("backports.") else module.partition(".")[0]
    with needing(purpose, package, extra=extra):
        return importlib.import_module(module)
