"""Decoding numbers that are written as text."""

import ctypes
import re
from decimal import Decimal
from functools import lru_cache

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import DType
from stoker._core.batch import Batch, Value
from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._core.errors import SampleError
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs, option
from stoker._operators.checks import require_encoded

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
_LONGEST_TEXT = 256


class Number(Operator, name="decoders.number"):
    """Decodes a number that is written as text, such as a WebDataset's `.cls`, to the shape (1,).

    Space around it is ignored. Any other text, or a number that `dtype` cannot hold, is a bad
    sample. DALI lacks this operator.
    """

    inputs = (Input("data", "The bytes of a text for each sample.", needs=Needs.DATA),)
    devices = ("cpu",)

    dtype = option(kinds.ELEMENT_TYPE, DALIDataType.INT64, "The output's type.")

    def plan(self, texts: Batch) -> Value:
        require_encoded(texts)
        sizes = np.minimum(texts.sizes, _LONGEST_TEXT + 1).tolist()
        numbers: list[int | float] = []
        try:
            for text in map(ctypes.string_at, texts.addresses.tolist(), sizes):
                numbers.append(_number(text, self.dtype))
        except ValueError as error:
            raise SampleError(len(numbers), str(error)) from None
        return Batch.of_array(np.array(numbers, self.dtype).reshape(-1, 1), "", texts.sources)


@lru_cache(maxsize=1 << 15)  # labels repeat
def _number(data: bytes, dtype: DType) -> int | float:
    text = data.decode("utf-8-sig", "replace").strip()
    if len(data) > _LONGEST_TEXT or not _NUMBER.fullmatch(text):
        raise ValueError(f"it must be one number, written as text; got {data[:40]!r}")
    number = Decimal(text)
    if dtype.kind == "f":
        if abs(number) <= float(np.finfo(dtype).max):
            return float(number)
    else:
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if least <= number <= most and number == int(number):
            return int(number)
    raise ValueError(f"it is {text}, which does not fit in {DALI_TYPES[dtype].name}; see `dtype`")
