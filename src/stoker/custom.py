"""Writing operators in Python, with the classes and declarations that the built-in ones use."""

from stoker._core import argtypes as _kinds
from stoker._core.errors import SampleError
from stoker._core.schema import REQUIRED, Input, Needs, option, per_sample
from stoker._operators.custom.base import Batch, Operator, Seeded

BOOL, INT, FLOAT, TEXT = _kinds.BOOL, _kinds.INT, _kinds.FLOAT, _kinds.TEXT
INTS, FLOATS, ELEMENT_TYPE = _kinds.INTS, _kinds.FLOATS, _kinds.ELEMENT_TYPE

__all__ = [
    "BOOL",
    "ELEMENT_TYPE",
    "FLOAT",
    "FLOATS",
    "INT",
    "INTS",
    "REQUIRED",
    "TEXT",
    "Batch",
    "Input",
    "Needs",
    "Operator",
    "SampleError",
    "Seeded",
    "option",
    "per_sample",
]
