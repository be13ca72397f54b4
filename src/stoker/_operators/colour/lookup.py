"""Mapping integers through a table."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.convert import saturate
from stoker._core.enums import DALIDataType
from stoker._core.operator import Operator
from stoker._core.schema import Input, option
from stoker._kernels.local.tables import LEVELS, LOOKUP
from stoker._plans import tiny
from stoker._plans.local import Local, for_each_sample, settings

_LARGEST_KEY = 65535


class LookupTable(Operator, name="lookup_table"):
    """Replaces each integer that is among `keys` with its value, and the rest with a default."""

    inputs = (Input("input", "Integers, in any shape."),)

    keys = option(kinds.INTS, (), f"From 0 to {_LARGEST_KEY}. Of equal keys, the last counts.")
    values = option(kinds.FLOATS, (), "One for each key.")
    default_value = option(kinds.FLOAT, 0.0, "The value of every other integer.")
    dtype = option(kinds.ELEMENT_TYPE, DALIDataType.FLOAT, "Values are rounded and clamped to it.")

    def validate(self) -> None:
        if len(self.keys) != len(self.values):
            raise ValueError(f"there are {len(self.keys)} `keys` but {len(self.values)} `values`")
        for key in self.keys:
            if not 0 <= key <= _LARGEST_KEY:
                raise ValueError(f"`keys` must be from 0 to {_LARGEST_KEY}, got {key}")
        entries = dict(zip(self.keys, self.values, strict=True))
        table = np.full(max([LEVELS - 1, *entries]) + 2, self.default_value)
        table[list(entries)] = list(entries.values())
        self._table = saturate(saturate(table, np.dtype(np.float32)), self.dtype)

    def plan(self, tensors: Value) -> Value:
        if tensors.dtype.kind not in "iu":
            raise TypeError(f"the input must have an integer type, got {tensors.dtype}")
        if not tiny.is_tiny(tensors):
            table = self._table[: LEVELS if tensors.dtype == np.uint8 else None]
            setting, others = (
                settings(LOOKUP, entries=len(table)),
                [for_each_sample(table, tensors)],
            )
            return Local(
                "look_up", tensors, setting, has_channels=False, dtype=self.dtype, others=others
            )
        if tensors.is_uniform:
            return Batch.of_array(self._found(tensors.array()), tensors.layout, tensors.sources)
        keys = tiny.gather(tensors, tensors.shapes, 0, tiny.strides_of(tensors.shapes))
        return tiny.ragged(self._found(keys), tensors.shapes, tensors.layout, tensors.sources)

    def _found(self, keys: Array) -> Array:
        """As unsigned numbers, negative keys are past the end too."""
        return self._table[np.minimum(keys.astype(np.uint64), len(self._table) - 1)]
