"""Expressions, on every path that computes them, against Python's own arithmetic and NumPy's."""

import itertools
import operator

import numpy as np
import pytest
from support import assert_same, build, encode, picture, run, samples

from stoker import PipelineError, fn, math, types
from stoker._core.enums import DALI_TYPES

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "ui" for size in (1, 2, 4, 8)]
REALS = [np.dtype(f"f{size}") for size in (2, 4, 8)]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
UNARY = ["fabs", "floor", "ceil", "sqrt", "cbrt", "exp", "log", "log2", "log10"]
UNARY += [a + name + h for a in ("", "a") for name in ("sin", "cos", "tan") for h in ("", "h")]


def outputs(graph, *batches, **options):
    with build(graph, *batches, prefetch_queue_depth=1, **options) as pipeline:
        return [samples(tensors) for tensors in pipeline.run()]


def same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)
    if found.dtype.kind == "f":
        assert (np.signbit(found) == np.signbit(expected))[~np.isnan(found)].all()


def edges(dtype):
    if dtype.kind == "f":
        values = [0, -0.0, 0.3, 1, -1, 2.5, -7.75, 255.5, 6e4, 1e-7, np.inf, -np.inf, np.nan]
        return np.array(values, dtype)
    limits = np.iinfo(dtype)
    values = {limits.min, limits.min + 1, -7, -1, 0, 1, 2, 5, 37, limits.max // 2 + 1, limits.max}
    return np.array(sorted(value for value in values if value >= limits.min), dtype)


def wrapped(value, dtype):
    limits = np.iinfo(dtype)
    return (value - limits.min) % 2**limits.bits + limits.min


def quotient(a, b):
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@pytest.mark.parametrize("left", INTEGERS, ids=str)
def test_integers_wrap_and_truncate_and_compare_exactly(put, left):
    for right in INTEGERS:
        dtype = np.promote_types(left, right)
        dtype = np.dtype(np.int64) if dtype.kind == "f" else dtype
        width = max(32, 8 * dtype.itemsize)
        plain = [operator.add, operator.sub, operator.mul, operator.and_, operator.or_]
        truths = {function: function for function in (*plain, operator.xor)} | {
            operator.floordiv: quotient,
            operator.mod: lambda a, b: b and a - quotient(a, b) * b,
            operator.pow: lambda a, b: 0 if b < 0 else pow(a, b, 2**64),
            operator.lshift: lambda a, b, width=width: a << b % width,
            operator.rshift: lambda a, b, width=width: a >> b % width,
            math.min: min,
            math.max: max,
        }
        functions = [*truths, *COMPARISONS]
        found = outputs(
            lambda lib, x, y, functions=functions: [f(put(x), y) for f in functions],
            [edges(left)[:, None]],
            [edges(right)],
        )
        pairs = list(itertools.product(edges(left).tolist(), edges(right).tolist()))
        for function, [values] in zip(functions, found, strict=True):
            if truth := truths.get(function):
                whole = [truth(wrapped(a, dtype), wrapped(b, dtype)) for a, b in pairs]
                expected = np.array([wrapped(value, dtype) for value in whole], dtype)
            else:
                expected = np.array([function(a, b) for a, b in pairs])
            np.testing.assert_array_equal(
                values.ravel(), expected, f"{function} {right}", strict=True
            )


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_unary_operations_keep_an_integers_type(put, dtype):
    x = edges(dtype)
    found = outputs(lambda lib, x: [-put(x), abs(put(x)), ~put(x), +x, math.floor(put(x))], [x])
    for [values], expected in zip(found, [-x, abs(x), ~x, x, x.astype(np.float32)], strict=True):
        same(values, expected)


@pytest.mark.parametrize("dtype", REALS, ids=str)
@pytest.mark.parametrize("other", ["f2", "f4", "u1", "i1"])
def test_reals_round_as_their_type_does(put, dtype, other):
    x, y = edges(dtype)[:, None], edges(np.dtype(other))
    functions = [operator.add, operator.sub, operator.mul, operator.truediv, *COMPARISONS]
    truths = {function: function for function in functions} | {
        operator.floordiv: operator.truediv,
        operator.mod: np.fmod,
        math.min: lambda a, b: np.where(a < b, a, b),
        math.max: lambda a, b: np.where(a > b, a, b),
        lambda a, b: -a * abs(b + a) ** 2: lambda a, b: -a * np.square(abs(b + a)),
    }
    found = outputs(lambda lib, x, y: [function(put(x), y) for function in truths], [x], [y])
    with np.errstate(all="ignore"):
        for [values], truth in zip(found, truths.values(), strict=True):
            same(values, truth(x, y))


@pytest.mark.parametrize("dtype", [*REALS[1:], np.dtype(np.int16)], ids=str)
def test_functions(put, dtype):
    x = np.concatenate([edges(dtype), np.linspace(-3, 9, 40).astype(dtype)])
    truths = {getattr(math, name): getattr(np, name) for name in UNARY} | {
        math.rsqrt: lambda x: 1 / np.sqrt(x),
        lambda x: math.atan2(x, -2): lambda x: np.arctan2(x, -2),
        lambda x: math.fpow(x, -3): lambda x: x**-3,
        lambda x: math.fpow(x, 5): lambda x: x**5,
        lambda x: 1.5**x: lambda x: 1.5**x,
        lambda x: math.clamp(x, -1, 2.5): lambda x: x.clip(-1, 2.5),
    }
    found = outputs(lambda lib, x: [function(put(x)) for function in truths], [x])
    real = dtype if dtype.kind == "f" else np.dtype(np.float32)
    with np.errstate(all="ignore"):
        for [values], truth in zip(found, truths.values(), strict=True):
            expected = truth(x.astype(np.float64)).astype(real)
            np.testing.assert_allclose(values, expected, 4 * np.finfo(real).eps, strict=True)


def test_vectorised_exponentials_round_as_the_librarys_do():
    rng = np.random.default_rng(0)
    special = edges(np.dtype(np.float32))
    x = np.concatenate([np.repeat(special, 13), np.exp(rng.normal(0, 20, 9000)), rng.random(9000)])
    y = np.concatenate([np.tile(special, 13), rng.normal(0, 2, 9000), rng.normal(0, 60, 9000)])
    x, y = x.astype(np.float32), y.astype(np.float32)
    found = outputs(lambda lib, x, y: (x**y, math.log(x), math.exp(y)), [x], [y])
    with np.errstate(all="ignore"):
        x, y = x.astype(np.float64), y.astype(np.float64)
        for [values], expected in zip(found, (x**y, np.log(x), np.exp(y)), strict=True):
            same(values, expected.astype(np.float32))


def test_booleans(put):
    x, y = np.array([False, False, True, True]), np.array([False, True, False, True])

    def formulas(x, y):
        return [x & y, x | y, x ^ y, x * y, ~x, x < y, x == y, x + np.int8(2), True & x]

    found = outputs(lambda lib, x, y: formulas(put(x), y), [x], [y])
    for [values], expected in zip(found, formulas(x, y), strict=True):
        same(values, expected)


@pytest.mark.parametrize(
    ("formula", "dtype", "value"),
    [
        (lambda x: x + 1, "i4", 201),
        (lambda x: 1 - x, "i4", -199),
        (lambda x: x / 8, "f4", 25),
        (lambda x: 500 // x, "i4", 2),
        (lambda x: x * 0.5, "f4", 100),
        (lambda x: x * np.sqrt(4), "f4", 400),
        (lambda x: x + True, "u1", 201),
        (lambda x: x + 2**40, "i8", 2**40 + 200),
        (lambda x: x + np.uint8(100), "u1", 44),
        (lambda x: np.uint8(100) + x, "i4", 300),
        (lambda x: x + types.Constant(100).uint8(), "u1", 44),
        (lambda x: types.Constant(0.1, types.FLOAT64) * x, "f8", 20),
        (lambda x: np.array([1.0]) + x, "f4", 201),
        (lambda x: [3] * x, "i4", 600),
        (lambda x: math.clamp(7, x, 100), "i4", 100),
        (lambda x: operator.isub(x, 1) + x, "i4", 399),
    ],
)
def test_numbers_and_arrays_as_operands(formula, dtype, value):
    same(run(lambda lib, x: formula(x), [np.uint8([200])])[0], np.array([value], dtype))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
@pytest.mark.parametrize(
    "shapes",
    [
        [((2, 3), (2, 3)), ((2, 3), (2, 3))],
        [((4, 1, 3), (2, 1)), ((1, 1, 1), (5, 2)), ((0, 2, 3), (1, 3)), ((1, 3, 1), (1, 0))],
        [((), ()), ((), ())],
        [((), (2, 2)), ((), (1, 7))],
        [((41, 37, 3), (3,)), ((300, 1, 5), (5,)), ((2, 2, 900), (900,)), ((9, 99, 2), (1,))],
        [((41, 37, 3), (41, 37, 1)), ((3, 29, 31), (3, 1, 1)), ((3, 2, 801), (3, 1, 801))],
        [((7, 1, 9, 1, 3), (6, 1, 5, 1)), ((1, 50, 1, 7, 1), (1, 4, 7, 3))],
    ],
    ids=str,
)
def test_broadcasting(put, dtype, shapes):
    rng = np.random.default_rng(0)
    xs, ys = ([rng.integers(0, 99, pair[i]).astype(dtype) for pair in shapes] for i in range(2))
    found = outputs(lambda lib, x, y: (put(x) - y, put(y) * x + y), xs, ys)
    with np.errstate(over="ignore"):
        for difference, total, x, y in zip(*found, xs, ys, strict=True):
            same(difference, x - y)
            same(total, y * x + y)


@pytest.mark.parametrize("source", DALI_TYPES, ids=str)
def test_a_cast_within_a_chain_equals_one_alone(source):
    x = np.resize([False, True] if source.kind == "b" else edges(source), 1001)

    def graph(lib, x):
        return [fn.cast(x * True, dtype=dtype) * True for dtype in DALI_TYPES.values()]

    assert_same(*(build(graph, [x], rewrite=rewrite).run() for rewrite in (True, False)))


def test_the_longer_layout_and_the_first_source_are_kept(tmp_path):
    (tmp_path / "a.png").write_bytes(encode(picture(20, 30), "PNG").tobytes())

    def graph(lib):
        image = fn.decoders.image(fn.readers.file(file_root=tmp_path, files=["a.png"])[0])
        total = fn.random.uniform() * image[0] + image
        return total, image + np.zeros((2, 1, 1, 1)), total.source_info(), total.property("layout")

    total, deeper, source, layout = build(graph).run()
    assert (total.layout(), deeper.layout()) == ("HWC", "")
    assert total[0].source_info() == "a.png"
    assert (bytes(source.at(3)), bytes(layout.at(3))) == (b"a.png", b"HWC")


@pytest.mark.parametrize(
    ("formula", "complaint"),
    [
        (lambda x: x + np.zeros((2, 3)), r"sample 1.*\[3, 4, 3\] and \[2, 3\] do not broadcast"),
        (lambda x: x[0] + x[:1, 0], "layouts WC and HC do not match"),
        (lambda x: (x > 1) + (x < 5), r"`\+` cannot be applied to booleans"),
        (lambda x: x * 0.5 & 1, "`&` needs integers or booleans, got float32"),
    ],
)
def test_misuse_names_the_line(formula, complaint):
    with pytest.raises(PipelineError, match=f"test_expressions.py:\\d+.*{complaint}"):
        run(lambda lib, x: formula(x), [picture(2, 2), picture(3, 4)], layout="HWC")


def test_a_node_is_hashable_and_refuses_what_it_cannot_do():
    x, y = fn.random.uniform(), fn.random.uniform()
    assert {x: 1, y: 2}[y] == 2
    assert (x == "text") is False
    for misuse in (lambda: x + "text", lambda: list(x), lambda: math.min(x, None)):
        with pytest.raises(TypeError):
            misuse()
    with pytest.raises(TypeError, match="needs an operator's output"):
        math.sqrt(4)
    with pytest.raises(OverflowError):
        x + types.Constant(300, types.UINT8)


def test_the_shape_of_a_gpu_batch_is_on_the_host_and_waits_for_nothing(emulated):
    def graph(lib, x):
        shape = (x.gpu()[::2] * 2).shape(dtype=types.FLOAT)
        assert (shape.device, x.shape(device="gpu").device) == ("cpu", "gpu")
        return shape

    same(run(graph, [picture(9, 4)])[0], np.float32([5, 4, 3]))
    assert not emulated.launched


def test_the_shape_of_a_file_is_its_length(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"12345")
    found = run(lambda lib: fn.readers.file(file_root=tmp_path, files=["a.jpg"])[0].shape())
    same(found[0], np.int64([5]))


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: types.Constant(2**40, types.INT64), np.int64(2**40)),
        (lambda: types.Constant(np.int64(2), device="cpu"), np.int32(2)),
        (lambda: types.Constant([0.1], types.FLOAT64), np.float64([0.1])),
        (lambda: types.Constant([[1.5, 300]], types.UINT8), np.uint8([[2, 255]])),
        (lambda: types.Constant(True, shape=[2, 1]), np.ones((2, 1), bool)),
        (lambda: types.Constant(types.INTERP_CUBIC), np.int32(2)),
        (lambda: fn.constant(fdata=[1, 2], shape=[2, 1]), np.float32([[1], [2]])),
        (lambda: fn.constant(idata=3), np.int32([3])),
        (lambda: fn.random.coin_flip(probability=types.Constant(1.0)), np.int32(1)),
    ],
)
def test_constants(make, expected):
    for sample in run(lambda lib: make()):
        same(sample, expected)


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: types.Constant([1, 2, 3], shape=[2, 2]), "3 values do not fill"),
        (lambda: types.Constant([1, 2], layout="HW"), "does not fit"),
        (lambda: types.Constant("text"), "a number or an array"),
        (lambda: types.ScalarConstant(1, types.STRING), "numeric"),
        (lambda: fn.constant(), "`fdata` or `idata` is required"),
        (lambda: fn.constant(idata=1, fdata=1), "together"),
        (lambda: fn.shapes(1, dtype=types.UINT8), "32 or 64 bits"),
    ],
)
def test_bad_constants(make, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        make()
