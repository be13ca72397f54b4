"""Element-wise formulas, DALI's rules for their types, and their translation into instructions.

All that is peculiar to a type or an operation is settled here, so that NumPy and the kernels need
only agree on a few instructions, each in five types.
"""

from functools import cache, lru_cache, reduce
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.scalars import saturate

MAX_REGISTERS = 96  # a GPU's thread keeps them within its default stack

# CONVERT saturates as `cast` does; TRUNCATE keeps an integer's low bits.
LOAD, CONSTANT, CONVERT, TRUNCATE = range(4)
# The rest take operands of one type: INT32, INT64, UINT64, FLOAT32 or FLOAT64.
EQUAL, UNEQUAL, LESS, AT_MOST = range(4, 8)
ADD, SUBTRACT, MULTIPLY, DIVIDE, MINIMUM, MAXIMUM, NEGATE, MAGNITUDE = range(8, 16)
AND, OR, XOR, SHIFT_LEFT, SHIFT_RIGHT = range(16, 21)  # for integers
SQRT, FLOOR, CEIL = range(21, 24)  # for reals
REMAINDER, POWER = range(24, 26)  # for integers and FLOAT64
# For FLOAT64: the C library's functions, numbered from here.
ATAN2 = 26
FUNCTIONS = (
    *("atan2", "cbrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_BITWISE = ("&", "|", "^", "<<", ">>", "~")
_REAL = ("/", "fpow", "fabs", "floor", "ceil", "sqrt", "rsqrt", *FUNCTIONS)
_BINARY = ("+", "-", "*", "/", "//", "%", "pow", "fpow", "atan2", "min", "max")

ARITIES = (
    dict.fromkeys((*_BITWISE, *_REAL, "neg", "abs"), 1)
    | dict.fromkeys((*COMPARISONS, *_BINARY, "&", "|", "^", "<<", ">>"), 2)
    | {"clamp": 3}
)

_BOOL, _INT32, _INT64, _UINT64, _FLOAT32, _FLOAT64 = (
    np.dtype(name) for name in ("bool", "int32", "int64", "uint64", "float32", "float64")
)
_CODES = {
    "+": ADD,
    "-": SUBTRACT,
    "*": MULTIPLY,
    "/": DIVIDE,
    "//": DIVIDE,
    "%": REMAINDER,
    "&": AND,
    "|": OR,
    "^": XOR,
    "<<": SHIFT_LEFT,
    ">>": SHIFT_RIGHT,
    "==": EQUAL,
    "!=": UNEQUAL,
    "<": LESS,
    "<=": AT_MOST,
    "neg": NEGATE,
    "abs": MAGNITUDE,
    "fabs": MAGNITUDE,
    "min": MINIMUM,
    "max": MAXIMUM,
    "pow": POWER,
    "fpow": POWER,
    "sqrt": SQRT,
    "floor": FLOOR,
    "ceil": CEIL,
} | {name: ATAN2 + number for number, name in enumerate(FUNCTIONS)}


def common_type(left: DType, right: DType) -> DType:
    """Returns the dtype that two operands are promoted to.

    A float beats any integer. Mixed signs give a signed type that holds both, up to 64 bits.
    """
    if (left.kind == "f") != (right.kind == "f"):
        return left if left.kind == "f" else right
    if {left.kind, right.kind} == {"i", "u"}:
        signed, unsigned = (left, right) if left.kind == "i" else (right, left)
        return np.dtype(f"i{min(max(signed.itemsize, 2 * unsigned.itemsize), 8)}")
    return np.promote_types(left, right)


@cache
def result_type(operation: str, *operands: DType) -> DType:
    if operation in COMPARISONS:
        return np.dtype(np.bool_)
    common = reduce(common_type, operands)
    if operation in _BITWISE:
        if common.kind == "f":
            raise TypeError(f"`{operation}` needs integers or booleans, got {common}")
    elif common.kind == "b" and operation != "*":
        raise TypeError(
            f"`{operation}` cannot be applied to booleans alone; use `&`, `|`, `^` or `~`, "
            "or cast an operand to a number"
        )
    return np.dtype(np.float32) if operation in _REAL and common.kind != "f" else common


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
    """One operation in a formula: a key of `ARITIES`, or "cast".

    An operand that is an int is an index into the formula's inputs followed by its terms.
    """

    operation: str
    operands: tuple[int | Scalar, ...]
    dtype: DType


class Instruction(NamedTuple):
    """One step of a translated formula. `operands` are the indices of earlier instructions."""

    code: int
    dtype: DType
    operands: tuple[int, ...] = ()
    argument: int = 0  # see `plan.INSTRUCTION`


@lru_cache(maxsize=1024)
def instructions(inputs: tuple[DType, ...], terms: tuple[Term, ...]) -> tuple[Instruction, ...]:
    """Returns a formula's instructions, the last of which computes the last term."""
    writer = _Writer()
    places = [writer.add(Instruction(LOAD, dtype, (), n)) for n, dtype in enumerate(inputs)]
    for operation, operands, dtype in terms:
        given = [value if isinstance(value, Scalar) else places[value] for value in operands]
        places.append(writer.term(operation, given, dtype))
    return tuple(writer.code)


def _working_type(dtype: DType) -> DType:
    if dtype.kind == "f":
        return _FLOAT64 if dtype == _FLOAT64 else _FLOAT32
    return _INT32 if np.can_cast(dtype, _INT32) else _UINT64 if dtype == _UINT64 else _INT64


class _Writer:
    """A translator of terms into instructions. A value is the index of its instruction."""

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
                product = self._emit(MULTIPLY, product, base)
            return self._converted(product, dtype)
        # Libraries differ in the last bit, which float64 keeps out of a float32 result.
        is_library = dtype.kind == "f" and _CODES.get(operation, 0) >= REMAINDER
        working = _FLOAT64 if is_library else _working_type(dtype)
        result = self._compute(operation, [self._wrapped(v, working) for v in operands], dtype)
        return (self._wrapped if dtype.kind in "iu" else self._converted)(result, dtype)

    def _compute(self, operation: str, operands: list[int], dtype: DType) -> int:
        first, working = operands[0], self._type_of(operands[0])
        if operation == "clamp":
            raised = self._emit(MAXIMUM, operands[1], first)
            return self._emit(MINIMUM, operands[2], raised)
        if operation == "rsqrt":
            root = self._emit(SQRT, first)
            return self._emit(DIVIDE, self._number(1, working), root)
        if operation == "~":
            return self._emit(XOR, first, self._number(1 if dtype == _BOOL else -1, working))
        if operation in ("<<", ">>"):
            mask = self._number(63 if dtype.itemsize == 8 else 31, working)
            operands = [first, self._emit(AND, operands[1], mask)]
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
        return self.add(Instruction(CONVERT, dtype, (value,)))

    def _wrapped(self, value: int | Scalar, dtype: DType) -> int:
        """Converts as a C cast does: an integer that does not fit an integer type wraps round."""
        source = self._type_of(value)
        if dtype.kind == "f" or np.can_cast(source, dtype):
            return self._converted(value, dtype)
        if isinstance(value, Scalar):
            return self._constant(value.value.astype(dtype))
        if source.itemsize < dtype.itemsize:
            value = self._converted(value, _INT64)
        return self.add(Instruction(TRUNCATE, dtype, (value,)))

    def _constant(self, value: Array) -> int:
        scalar = Scalar.of(value)
        if scalar not in self._constants:
            bits = int(value.view(f"i{value.itemsize}")[0])
            self._constants[scalar] = self.add(Instruction(CONSTANT, value.dtype, (), bits))
        return self._constants[scalar]


def _small_exponent(value: int | Scalar) -> int | None:
    """Returns the exponent if it is a constant for which multiplying beats `pow`, or None."""
    number = value.value.item() if isinstance(value, Scalar) else None
    return int(number) if number is not None and number in range(2, 9) else None
