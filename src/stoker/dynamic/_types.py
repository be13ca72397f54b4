"""Element types."""

import enum
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stoker._core import arrays, enums
from stoker._core.enums import DALI_TYPES, NUMPY_TYPES, DALIDataType
from stoker._core.errors import suggestion


@dataclass(frozen=True)
class DType:
    """The type of a tensor's elements. `dtype` finds the one for a name or another library's."""

    class Kind(enum.Enum):
        signed = 1
        unsigned = 2
        float = 3
        bool = 4
        enum = 5

    kind: Kind
    bits: int
    exponent_bits: int | None = None
    significand_bits: int | None = None
    type_id: DALIDataType | None = None
    name: str = field(default="", compare=False)

    @property
    def bytes(self) -> int:
        return self.bits // 8

    def __repr__(self) -> str:
        return self.name

    @staticmethod
    def from_type_id(type_id: DALIDataType) -> "DType":
        if type_id in ENUMERATIONS:
            return ENUMERATIONS[type_id]
        if type_id not in NUMPY_TYPES:
            raise ValueError(f"tensors cannot have elements of type {type_id}")
        return OF_NUMPY[NUMPY_TYPES[type_id]]

    @staticmethod
    def from_fw_type(numpy_type: Any) -> "DType":
        """The counterpart of a type of NumPy's or PyTorch's."""
        if type(numpy_type).__module__ == "torch":
            return DType.parse(str(numpy_type).removeprefix("torch."))
        if numpy_type is None or np.dtype(numpy_type) not in OF_NUMPY:
            raise TypeError(f"elements must be booleans, integers or reals, got {numpy_type}")
        return OF_NUMPY[np.dtype(numpy_type)]

    @staticmethod
    def parse(name: str) -> "DType":
        """The type called, for example, "u8" or "uint8"."""
        if name not in _NAMED:
            raise ValueError(f"there is no type {name!r}.{suggestion(name, _NAMED)}")
        return _NAMED[name]


def _described(of: arrays.DType) -> DType:
    kind = DType.Kind[{"i": "signed", "u": "unsigned", "f": "float", "b": "bool"}[of.kind]]
    bits = 8 * of.itemsize
    exponent, significand = (
        (np.finfo(of).nexp, np.finfo(of).nmant) if of.kind == "f" else (None, None)
    )
    name = "bool" if of.kind == "b" else f"{of.kind}{bits}"
    return DType(kind, bits, exponent, significand, DALI_TYPES[of], name)


OF_NUMPY = {of: _described(of) for of in DALI_TYPES}
BFLOAT16 = DType(DType.Kind.float, 16, 8, 7, None, "bfloat16")
ENUMERATIONS = {
    of: DType(DType.Kind.enum, 32, type_id=of, name=of.name.title().replace("_", ""))
    for of in enums.ENUMERATIONS.values()
}
_NAMED = {name: ours for of, ours in OF_NUMPY.items() for name in (of.name, ours.name)}
_NAMED[BFLOAT16.name] = BFLOAT16


def dtype(described: Any, /) -> DType:
    """The `DType` for a `DALIDataType`, a name, or a type of NumPy's or PyTorch's."""
    if isinstance(described, DType):
        return described
    if isinstance(described, DALIDataType):
        return DType.from_type_id(described)
    return DType.parse(described) if isinstance(described, str) else DType.from_fw_type(described)


_as_dtype = dtype


def type_id(dtype: Any) -> DALIDataType:
    """The `DALIDataType` for anything that `dtype` takes."""
    if isinstance(dtype, DALIDataType):
        return dtype
    found = _as_dtype(dtype)
    if found.type_id is None:
        raise TypeError(f"tensors cannot have elements of type {found}; use float16 or float32")
    return found.type_id
