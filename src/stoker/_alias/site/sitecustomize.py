"""Sets up our import hooks as Python starts, and runs the `sitecustomize` that this one hides."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys


def _run_hidden() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    elsewhere = [path for path in sys.path if os.path.abspath(path) != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", elsewhere)
    if spec is not None and spec.loader is not None:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    importlib.import_module("_stoker_as_dali").install()
    dataloader = importlib.import_module("_stoker_as_dataloader")
    if os.environ.get(dataloader.SWITCH) == "1":
        importlib.import_module("_stoker_after_import").after_import("torch", dataloader.replace)
    _run_hidden()
