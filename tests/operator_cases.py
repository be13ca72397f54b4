"""A line for each operator. The contract tests run every one, and fail if one is missing."""

import importlib
import pkgutil
import warnings

import cases


def _modules():
    """A GPU machine may lack some libraries. Anywhere else, the missing lines fail a test."""
    for module in pkgutil.iter_modules(cases.__path__):
        try:
            yield importlib.import_module(f"cases.{module.name}")
        except ModuleNotFoundError as error:
            warnings.warn(f"the cases for {module.name} need {error.name}", stacklevel=1)


MODULES = list(_modules())
CASES = {name: case for module in MODULES for name, case in module.CASES.items()}
