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
        name = module if package == "backports" else package
        raise ModuleNotFoundError(
            f'{purpose} needs {name}; run `pip install ".[{extra}]"` in a clone of stoker',
            name=package,
        ) from None


def lenient_tags(av: Any) -> dict[str, str]:
    """Arguments with which `av.open` accepts tags that are not UTF-8, as it does from 19 on."""
    return {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
