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
    """Loads as float32 the pixels at `start` plus each offset from `index` on, and the next three.

    Up to sixteen bytes or float32 are read at each place. Offsets are not negative.
    """
    builder, places = emit.builder, []
    for pixel in range(PIXELS):
        listed = emit.pointer(offsets, builder.add(emit.cast(index, 3), I64(pixel)))
        place = builder.add(emit.cast(start, 1), builder.zext(builder.load(listed), I64))
        places.append(emit.pointer(data, place, 16))

    def runs(skipped: int, count: int) -> Any:
        run = ir.VectorType(emit.llvm(emit.types[0].element), count).as_pointer()
        pointers = [builder.bitcast(builder.gep(at, [I64(skipped)]), run) for at in places]
        return joined(emit, [builder.load(pointer, align=1) for pointer in pointers])

    if emit.types[0].element == types.float32:
        return emit.context.make_tuple(builder, emit.result, [runs(3 * n, 4) for n in range(4)])
    loaded, taps = runs(0, 16), []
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


@primitive(lambda data, index, pixels: types.none)
def store_pixels(emit: Emitter, data: Any, index: Any, pixels: Any) -> None:
    """Stores three float32 or truncated bytes for each pixel, and then `PIXELS` spare ones."""
    builder, order = emit.builder, [lane for lane in range(LANES) if lane % 4 < 3] + [0] * PIXELS
    if emit.types[0].element == types.uint8:
        levels = builder.fptosi(pixels, _INTEGERS)
        pixels = builder.bitcast(levels, ir.VectorType(ir.IntType(8), 4 * LANES))
        order = [4 * lane for lane in order]
    packed = _shuffle(emit, pixels, pixels, order)
    pointer = builder.bitcast(emit.element(data, index, LANES), packed.type.as_pointer())
    builder.store(packed, pointer, align=1)
