"""Writing operators in Python, with the classes and declarations that the built-in ones use."""

from stoker._core import kinds
from stoker._core.batch import Batch
from stoker._core.errors import SampleError
from stoker._core.schema import REQUIRED, Input, Needs, option, per_sample
from stoker._operators.custom.base import Operator, Seeded

BOOL, INT, FLOAT, TEXT = kinds.BOOL, kinds.INT, kinds.FLOAT, kinds.TEXT
INTS, FLOATS, ELEMENT_TYPE = kinds.INTS, kinds.FLOATS, kinds.ELEMENT_TYPE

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
