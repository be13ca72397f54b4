"""Expressions, indexing and constants against DALI."""

import operator

import numpy as np
import pytest
from support import compare, floating, picture

import stoker

TYPES = [
    np.dtype(name) for name in ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f4", "f8"]
]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
ARITHMETIC = [operator.add, operator.sub, operator.truediv, operator.floordiv, operator.mod]
BITWISE = [operator.and_, operator.or_, operator.xor]
UNARY = ["abs", "fabs", "floor", "ceil", "sqrt", "rsqrt", "cbrt", "exp", "log", "log2", "log10"]
UNARY += [a + name + h for a in ("", "a") for name in ("sin", "cos", "tan") for h in ("", "h")]


def numbers(dtype, values):
    """Negative values wrap round in the unsigned types."""
    return np.array(values).astype(np.int64 if dtype.kind != "f" else dtype).astype(dtype)


@pytest.mark.parametrize("left", TYPES, ids=str)
@pytest.mark.parametrize("right", TYPES, ids=str)
def test_every_operator_on_every_pair_of_types(dali, left, right):
    kinds = {left.kind, right.kind}
    xs = numbers(left, [0, 1, 2.5, 7, -3, 100, -120.25, 127])[:, None]
    ys = numbers(right, [1, 2, 3.5, -2, 90])
    if kinds == {"i", "f"}:  # DALI finds a negative integer less than any real
        xs, ys = (abs(values) if values.dtype.kind == "f" else values for values in (xs, ys))

    def exactly(lib, x, y, small):
        functions = [*COMPARISONS, operator.mul, *(BITWISE if "f" not in kinds else ())]
        if kinds != {"b"}:
            functions += [*ARITHMETIC, lib.math.min, lib.math.max]
            functions += [lambda x, y: lib.math.clamp(x, small, y)]
        results = [function(x, y) for function in functions]
        return results if "f" in kinds else [*results, x << small, x >> small]

    def nearly(lib, x, y, small):
        return x**small, lib.math.fpow(y, small), lib.math.atan2(x, y)

    batches = [xs], [ys], [numbers(right, [0, 1, 2, 3, 5])]
    compare(dali, exactly, *batches)
    if right.kind != "b":
        compare(dali, nearly, *batches, tolerance=close)


def close(ours, theirs):
    if ours.dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)
    else:
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("dtype", TYPES[1:], ids=str)
def test_every_function_on_every_type(dali, dtype):
    def graph(lib, x):
        return [-x, +x, abs(x), *(getattr(lib.math, name)(x) for name in UNARY)]

    values = numbers(dtype, [1, 1.25, 2, 7, 80, *([0.3, -0.7, -4] if dtype.kind == "f" else [])])
    compare(dali, graph, [values], tolerance=close)


IMAGES = [picture(31, 40), picture(8, 9, seed=1)]
FORMULAS = """
x + 1; 1 - x; x * True; x / 255; 255 // (x + 1); x // 2.0; -x % 7; 2 ** (x >> 5); x ** -1; ~x
(x - np.float32([10, 20, 30])) * 0.5 + x; x + [1, 2, 3]; x * (1.0, 2, 3); x + np.array([2, 3, 4])
x + np.uint8(200); np.int64(2) * x; x + np.array(2); x + Constant(200).uint8(); (x > 9) * x
x * Constant(0.5, types.FLOAT64); ~(x > 9) | (x == 3); math.clamp(x, 200, 100); math.max(9, x)
x + x[0]; x * x[:, :, :1]; x[0, 0, 0] + x; x[0] + np.zeros((2, 1, 1), np.uint8)
x[0]; x[-1, 2]; x[:, 1:-1]; x[::-1, 99:-99:-2]; x[3:1]; x[:, :, ::-1]; x[None, 1]; x[()]; x[True]
x[newaxis]; x[newaxis("F")]; x[:, :, 0, newaxis("C")]; x[0, newaxis("Q"), :]; x[Constant(1)]
x[x.shape()[0] // 2 :, : x[0, 0, 0] % 5 : 2]; x[:: -1 - x[0, 0, 0] % 3]; x[x[1, 1, 1] % 8]
x.shape(); x.shape(dtype=types.FLOAT); x[0, 0, 0].shape(); x[0].property("layout"); x.source_info()
Constant(1); Constant(2, types.INT64); Constant(True, device="cpu"); Constant([1, 2.5])
Constant(3, shape=[2, 2], layout="HW"); Constant(np.array([0.1, 2])); Constant(np.uint64([1]))
Constant([1.5, 2.5, 300, -1], types.UINT8); Constant(np.ones((2, 3), np.uint8), shape=[3, 2])
Constant(2, shape=1); Constant(2, shape=[1]); Constant([2], shape=[]); Constant(2.7, types.INT32)
fn.constant(idata=3); fn.constant(fdata=[3, 4], shape=[1, 2]); Constant([])
fn.constant(idata=300, dtype=types.INT8)
"""


@pytest.mark.parametrize("formula", FORMULAS.strip().replace("\n", "; ").split("; "))
def test_formulas(dali, formula):
    def graph(lib, x):
        names = {"np": np, "x": x, "Constant": lib.types.Constant}
        return eval(
            formula, names | {n: getattr(lib, n) for n in ("fn", "math", "newaxis", "types")}
        )

    compare(dali, graph, IMAGES, layout="HWC")


def test_a_chain_of_functions_on_images(dali):
    def graph(lib, x):
        return lib.math.pow(x / 255, 2.2) * lib.math.rsqrt(x + 1)

    compare(dali, graph, IMAGES, layout="HWC", tolerance=floating)


@pytest.mark.parametrize("value", [1, 2.7, True, np.uint8(3), np.float64(2)], ids=repr)
def test_scalar_constants(dali, value):
    def facts(lib):
        constant = lib.types.Constant(value)
        converted = [constant, constant.bool(), constant.int16(), constant.float32()]
        return [(repr(c), str(c), c.value, c.dtype.name, c.shape, c == constant) for c in converted]

    assert facts(stoker) == facts(dali)
