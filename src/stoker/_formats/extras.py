"""Libraries that are installed only on request."""

import importlib
from typing import Any


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        if (error.name or "").partition(".")[0] != package:
            raise
        raise ModuleNotFoundError(
            f'{purpose} needs {package}; run `pip install ".[{extra}]"` in a clone of stoker',
            name=package,
        ) from None
