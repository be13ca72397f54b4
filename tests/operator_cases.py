"""A line for each operator. The contract tests run every one, and fail if one is missing."""

import importlib
import pkgutil

import cases

MODULES = [
    importlib.import_module(f"cases.{module.name}")
    for module in pkgutil.iter_modules(cases.__path__)
]
CASES = {name: case for module in MODULES for name, case in module.CASES.items()}
