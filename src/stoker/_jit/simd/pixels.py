"""Vectors that hold `PIXELS` RGB pixels, each in four lanes, of which the last is spare."""

from typing import Any

from llvmlite import ir
from numba import types

from stoker._jit.dialect import I64, Emitter, primitive
from stoker._jit.simd import LANES, VectorType, _shuffle, joined

PIXELS = LANES // 4
_REALS = VectorType(types.float32, LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


@primitive(lambda data, start, offsets, index: types.UniTuple(_REALS, 4))
def load_neighbours(emit: Emitter, data: Any, start: Any, offsets: Any, index: Any) -> Any:
    """Loads the pixels at `start` plus each offset from `index` on, then their next three.

    Sixteen bytes are read at each place. Offsets are not negative.
    """
    builder, sixteen, runs = emit.builder, ir.VectorType(ir.IntType(8), 16), []
    for pixel in range(PIXELS):
        listed = emit.pointer(offsets, builder.add(emit.cast(index, 3), I64(pixel)))
        place = builder.add(emit.cast(start, 1), builder.zext(builder.load(listed), I64))
        pointer = builder.bitcast(emit.pointer(data, place, 16), sixteen.as_pointer())
        runs.append(builder.load(pointer, align=1))
    loaded, taps = joined(emit, runs), []
    for tap in range(4):
        order = [4 * LANES] * (4 * LANES)
        order[::4] = [lane // 4 * 16 + 3 * tap + lane % 4 for lane in range(LANES)]
        spread = _shuffle(emit, loaded, ir.Constant(loaded.type, None), order)
        taps.append(builder.sitofp(builder.bitcast(spread, _INTEGERS), emit.llvm(_REALS)))
    return emit.context.make_tuple(builder, emit.result, taps)


@primitive(lambda vector: VectorType(vector.element, LANES))
def for_each_channel(emit: Emitter, vector: Any) -> Any:
    """Returns each of `PIXELS` lanes four times."""
    return _shuffle(emit, vector, vector, [lane // 4 for lane in range(LANES)])


@primitive(lambda levels: VectorType(types.uint8, LANES))
def packed(emit: Emitter, levels: Any) -> Any:
    """Returns the low bytes of int32 pixels, three for each. The last quarter is spare."""
    data = emit.builder.bitcast(levels, ir.VectorType(ir.IntType(8), 4 * LANES))
    order = [16 * pixel + 4 * channel for pixel in range(PIXELS) for channel in range(3)]
    return _shuffle(emit, data, data, order + [0] * PIXELS)
