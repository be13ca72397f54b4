"""Element-wise formulas, and their translation into the instructions that every back end runs.

All that is peculiar to a type or an operation is settled here, so that NumPy and the kernels need
only agree on a few instructions, each in five types.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.convert import saturate
from stoker._kernels import tables
from stoker._plans.promotion import COMPARISONS, common_type

_BOOL, _INT32, _INT64, _UINT64, _FLOAT32, _FLOAT64 = (
    np.dtype(name) for name in ("bool", "int32", "int64", "uint64", "float32", "float64")
)
_CODES = {
    "+": tables.ADD,
    "-": tables.SUBTRACT,
    "*": tables.MULTIPLY,
    "/": tables.DIVIDE,
    "//": tables.DIVIDE,
    "%": tables.REMAINDER,
    "&": tables.AND,
    "|": tables.OR,
    "^": tables.XOR,
    "<<": tables.SHIFT_LEFT,
    ">>": tables.SHIFT_RIGHT,
    "==": tables.EQUAL,
    "!=": tables.UNEQUAL,
    "<": tables.LESS,
    "<=": tables.AT_MOST,
    "neg": tables.NEGATE,
    "abs": tables.MAGNITUDE,
    "fabs": tables.MAGNITUDE,
    "min": tables.MINIMUM,
    "max": tables.MAXIMUM,
    "pow": tables.POWER,
    "fpow": tables.POWER,
    "sqrt": tables.SQRT,
    "floor": tables.FLOOR,
    "ceil": tables.CEIL,
} | {name: tables.ATAN2 + number for number, name in enumerate(tables.FUNCTIONS)}


class Scalar(NamedTuple):
    """A number, held as its bytes so that equal scalars are interchangeable."""

    dtype: DType
    data: bytes

    @classmethod
    def of(cls, value: Array) -> "Scalar":
        return cls(value.dtype, value.tobytes())

    @property
    def value(self) -> Array:
        return np.frombuffer(self.data, self.dtype)


class Term(NamedTuple):
    """An operation of `promotion.ARITIES`, or "cast".

    An operand that is an int is a place in the formula's inputs, followed by its terms.
    """

    operation: str
    operands: tuple[int | Scalar, ...]
    dtype: DType


class Instruction(NamedTuple):
    """`operands` are the places of earlier instructions."""

    code: int
    dtype: DType
    operands: tuple[int, ...] = ()
    argument: int = 0  # see `tables.INSTRUCTION`


@lru_cache(maxsize=1024)
def instructions(inputs: tuple[DType, ...], terms: tuple[Term, ...]) -> tuple[Instruction, ...]:
    """Code whose last instruction computes the last term."""
    writer = _Writer()
    places = [writer.add(Instruction(tables.LOAD, dtype, (), n)) for n, dtype in enumerate(inputs)]
    for operation, operands, dtype in terms:
        given = [value if isinstance(value, Scalar) else places[value] for value in operands]
        places.append(writer.term(operation, given, dtype))
    return tuple(writer.code)


def _working_type(dtype: DType) -> DType:
    if dtype.kind == "f":
        return _FLOAT64 if dtype == _FLOAT64 else _FLOAT32
    return _INT32 if np.can_cast(dtype, _INT32) else _UINT64 if dtype == _UINT64 else _INT64


class _Writer:
    def __init__(self) -> None:
        self.code: list[Instruction] = []
        self._constants: dict[Scalar, int] = {}

    def add(self, instruction: Instruction) -> int:
        self.code.append(instruction)
        return len(self.code) - 1

    def term(self, operation: str, operands: list[int | Scalar], dtype: DType) -> int:
        if operation == "cast":
            return self._converted(operands[0], dtype)
        if operation in COMPARISONS:
            return self._compare(operation, *operands)
        factors = _small_exponent(operands[1]) if operation in ("pow", "fpow") else None
        if factors == 2:
            operation, operands = "*", [operands[0], operands[0]]
        elif factors and dtype == _FLOAT32:
            product = base = self._converted(operands[0], _FLOAT64)
            for _ in range(factors - 1):
                product = self._emit(tables.MULTIPLY, product, base)
            return self._converted(product, dtype)
        # Libraries differ in the last bit, which float64 keeps out of a float32 result.
        is_library = dtype.kind == "f" and _CODES.get(operation, 0) >= tables.REMAINDER
        working = _FLOAT64 if is_library else _working_type(dtype)
        result = self._compute(operation, [self._wrapped(v, working) for v in operands], dtype)
        return (self._wrapped if dtype.kind in "iu" else self._converted)(result, dtype)

    def _compute(self, operation: str, operands: list[int], dtype: DType) -> int:
        first, working = operands[0], self._type_of(operands[0])
        if operation == "clamp":
            raised = self._emit(tables.MAXIMUM, operands[1], first)
            return self._emit(tables.MINIMUM, operands[2], raised)
        if operation == "rsqrt":
            root = self._emit(tables.SQRT, first)
            return self._emit(tables.DIVIDE, self._number(1, working), root)
        if operation == "~":
            return self._emit(tables.XOR, first, self._number(1 if dtype == _BOOL else -1, working))
        if operation in ("<<", ">>"):
            mask = self._number(63 if dtype.itemsize == 8 else 31, working)
            operands = [first, self._emit(tables.AND, operands[1], mask)]
        is_narrowed = working == _FLOAT64 != dtype
        return self.add(Instruction(_CODES[operation], working, tuple(operands), int(is_narrowed)))

    def _compare(self, operation: str, left: int | Scalar, right: int | Scalar) -> int:
        if operation in (">", ">="):
            operation, left, right = operation.replace(">", "<"), right, left
        types = self._type_of(left), self._type_of(right)
        is_mixed = _UINT64 in types and any(dtype.kind == "i" for dtype in types)
        working = _UINT64 if is_mixed else _working_type(common_type(*types))
        operands = self._wrapped(left, working), self._wrapped(right, working)
        result = self.add(Instruction(_CODES[operation], _BOOL, operands))
        if not is_mixed:
            return result
        # No type holds both, so where the signed operand is negative its sign decides.
        signed = self._wrapped(left if types[0].kind == "i" else right, _INT64)
        zero = self._number(0, _INT64)
        if operation == "!=" or (operation != "==" and types[0].kind == "i"):
            return self.term("|", [result, self._compare("<", signed, zero)], _BOOL)
        return self.term("&", [result, self._compare(">=", signed, zero)], _BOOL)

    def _type_of(self, value: int | Scalar) -> DType:
        return value.dtype if isinstance(value, Scalar) else self.code[value].dtype

    def _emit(self, code: int, *operands: int) -> int:
        return self.add(Instruction(code, self._type_of(operands[0]), operands))

    def _number(self, value: int, dtype: DType) -> int:
        return self._wrapped(Scalar.of(np.array(value, np.int64)), dtype)

    def _converted(self, value: int | Scalar, dtype: DType) -> int:
        if isinstance(value, Scalar):
            return self._constant(saturate(value.value, dtype))
        if self._type_of(value) == dtype:
            return value
        return self.add(Instruction(tables.CONVERT, dtype, (value,)))

    def _wrapped(self, value: int | Scalar, dtype: DType) -> int:
        """As a C cast does: an integer that does not fit another integer type wraps round."""
        source = self._type_of(value)
        if dtype.kind == "f" or np.can_cast(source, dtype):
            return self._converted(value, dtype)
        if isinstance(value, Scalar):
            return self._constant(value.value.astype(dtype))
        if source.itemsize < dtype.itemsize:
            value = self._converted(value, _INT64)
        return self.add(Instruction(tables.TRUNCATE, dtype, (value,)))

    def _constant(self, value: Array) -> int:
        scalar = Scalar.of(value)
        if scalar not in self._constants:
            bits = int(value.view(f"i{value.itemsize}")[0])
            self._constants[scalar] = self.add(Instruction(tables.CONSTANT, value.dtype, (), bits))
        return self._constants[scalar]


def _small_exponent(value: int | Scalar) -> int | None:
    """One for which multiplying beats the library's `pow`."""
    number = value.value.item() if isinstance(value, Scalar) else None
    return int(number) if number is not None and number in range(2, 9) else None
