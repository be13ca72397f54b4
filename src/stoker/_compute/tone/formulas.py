"""Each colour step, for one pixel or for a vector of them, with its library's roundings."""

import numpy as np

from stoker._compute.tone.plan import (
    CONTRAST,
    GREY,
    HUE,
    OPENCV_HSV,
    OPENCV_SATURATION,
    PERMUTE,
    SATURATION,
)
from stoker._jit.compiling import inline
from stoker._jit.dialect import Real, Record
from stoker._jit.simd.lanes import (
    Lanes,
    convert,
    greater,
    if_less,
    lesser,
    multiply_add,
    nearest_even,
    typed_like,
)

Colours = tuple[Lanes, Lanes, Lanes]

_0, _1, _2, _4, _6, _255 = map(np.float32, (0, 1, 2, 4, 6, 255))
_180, _PER_LEVEL = np.float32(180), np.float32(1 / 255)


@inline
def _whole(value: Lanes) -> Lanes:
    """Truncates, and keeps the type."""
    return typed_like(convert(value, np.int32), value)


@inline
def _single(value: Lanes) -> Lanes:
    return convert(value, np.float32)


@inline
def _double(value: Lanes) -> Lanes:
    return convert(value, np.float64)


@inline
def luma(head: Record, colours: Colours) -> Lanes:
    red, green, blue = colours
    if head.source_channels == 1:
        return red
    if head.is_pillow:  # in 16-bit fixed point, which float32 holds exactly
        total = multiply_add(
            red, 19595, multiply_add(green, 38470, multiply_add(blue, 7471, 32768))
        )
        return _whole(total * np.float32(2**-16))
    total = multiply_add(blue, 0.114, multiply_add(green, 0.587, red * np.float32(0.2989)))
    return total if head.is_float else _whole(total)


@inline
def _blended(head: Record, step: Record, value: Lanes, other: Lanes) -> Lanes:
    if head.is_pillow:
        mixed = (value - other) * step.amount + other
    else:
        mixed = multiply_add(other, step.rest, value * step.amount)
    mixed = lesser(greater(mixed, _0), _1 if head.is_float else _255)
    return mixed if head.is_float else _whole(mixed)


@inline
def _sixths(colours: Colours, most: Lanes, chroma: Lanes) -> Lanes:
    """Returns the hue in sixths of a turn, from -1 to 5, as float64 that float32 holds."""
    red, green, blue = colours
    divisor = if_less(chroma, np.float32(1e-30), _1, chroma)
    ahead = if_less(red, most, if_less(green, most, green, red), blue)
    behind = if_less(red, most, if_less(green, most, red, blue), green)
    start = if_less(red, most, if_less(green, most, _4, _2), _0)
    total = _double(start) + _double((most - ahead) / divisor) - _double((most - behind) / divisor)
    return _double(_single(total))


@inline
def _by_sector(sector: Lanes, most: Lanes, falling: Lanes, least: Lanes, rising: Lanes) -> Colours:
    """Returns the colour in one of the six sectors of the hue, from red onwards."""
    late = if_less(sector, 4, least, if_less(sector, 5, rising, most))
    red = if_less(sector, 1, most, if_less(sector, 2, falling, late))
    green = if_less(sector, 1, rising, if_less(sector, 3, most, if_less(sector, 4, falling, least)))
    blue = if_less(sector, 2, least, if_less(sector, 3, rising, if_less(sector, 5, most, falling)))
    return red, green, blue


@inline
def _turned_as_bytes(colours: Colours, turn: Real) -> Colours:
    """Turns the hue through Pillow's HSV, which keeps each of the three in a byte."""
    most = greater(greater(colours[0], colours[1]), colours[2])
    chroma = most - lesser(lesser(colours[0], colours[1]), colours[2])
    hue = _sixths(colours, most, chroma) * (1 / 6) + 1.0
    hue = _single(_whole(_double(_single(hue - _whole(hue))) * 255.0))
    saturation = _single(_whole(_double(chroma / greater(most, _1)) * 255.0))
    hue = hue + np.float32(int(np.float64(turn) * 255) & 255)
    place = _double(if_less(hue, 256, hue, hue - np.float32(256))) * (6 / 255) + 1e-12
    sector = _whole(place)
    part, share, top = _single(place - sector), saturation / _255, _double(most)
    least = _whole(top * (_double(share) * -1.0 + 1.0) + 0.5)
    falling = _whole(top * (_double(share * part) * -1.0 + 1.0) + 0.5)
    rising = _whole(top * (_double(share) * (_double(part) - 1.0) + 1.0) + 0.5)
    sector = if_less(sector, 6, sector, 0)
    return _by_sector(_single(sector), most, _single(falling), _single(least), _single(rising))


@inline
def _turned(colours: Colours, turn: Real, is_float: int) -> Colours:
    most = greater(greater(colours[0], colours[1]), colours[2])
    least = lesser(lesser(colours[0], colours[1]), colours[2])
    place = _single(_sixths(colours, most, most - least)) + (turn * _6 + _6)
    place = if_less(place, 12, if_less(place, 6, place, place - _6), place - _6 - _6)
    sector = _whole(place)
    moved = (most - least) * (place - sector)
    falling, rising = most - moved, least + moved
    if not is_float:  # as torchvision turns a float into a byte
        scale = np.float32(255.999 / 255)
        falling, rising = _whole(falling * scale), _whole(rising * scale)
    return _by_sector(sector, most, falling, least, rising)


@inline
def opencv_luma(colours: Colours) -> Lanes:
    """It is in 15-bit fixed point, which float32 holds exactly."""
    red, green, blue = colours
    total = multiply_add(red, 9798, multiply_add(green, 19235, multiply_add(blue, 3735, 16384)))
    return _whole(total * np.float32(2**-15))


@inline
def _as_byte(value: Lanes) -> Lanes:
    return lesser(greater(value, _0), _255)


@inline
def _rounded_blend(step: Record, value: Lanes, other: Lanes) -> Lanes:
    return _single(nearest_even(_as_byte(multiply_add(value, step.amount, other * step.rest))))


@inline
def _ratio(above: Lanes, below: Lanes, scale: int, offset: int) -> Lanes:
    """Returns `scale * above / below + offset`, rounded through OpenCV's 12-bit reciprocals."""
    factor = typed_like(np.float32(scale * 4096), below) / greater(below, _1)
    total = multiply_add(above, _single(nearest_even(factor)), np.float32(offset * 4096 + 2048))
    return _whole(total * np.float32(2**-12))


@inline
def _shifted_in_hsv(colours: Colours, step: Record) -> Colours:
    red, green, blue = colours
    most = greater(greater(red, green), blue)
    chroma = most - lesser(lesser(red, green), blue)
    later = if_less(green, most, chroma * _4 + red - green, chroma * _2 + blue - red)
    hue = _ratio(if_less(red, most, later, green - blue), chroma, 30, 180) + step.amount
    hue = if_less(hue, 180, hue, hue - _180)
    place = if_less(hue, 180, hue, hue - _180) * np.float32(6 / 180)
    saturation = _ratio(chroma, most, 255, 0)
    share = if_less(saturation, 1, _0, _as_byte(saturation + step.saturation)) * _PER_LEVEL
    top, sector, one = _as_byte(most + step.value) * _PER_LEVEL, _whole(place), typed_like(_1, most)
    # OpenCV's vector code truncates, and its code for a row's last pixels rounds.
    least = _whole(top * (one - share) * _255)
    falling = _whole(top * (one - share * (place - sector)) * _255)
    rising = _whole(top * (one - share * (one - (place - sector))) * _255)
    return _by_sector(sector, _whole(top * _255), falling, least, rising)


@inline
def _channel(colours: Colours, index: int) -> Lanes:
    return colours[0] if index == 0 else colours[1] if index == 1 else colours[2]


@inline
def adjusted(head: Record, step: Record, mean: Real, colours: Colours) -> Colours:
    """Returns the colours after any step but a TABLE."""
    red, green, blue = colours
    kind = step.kind
    if kind <= SATURATION:
        other = typed_like(mean if kind == CONTRAST else _0, red)
        if kind == SATURATION:
            other = luma(head, colours)
        return (
            _blended(head, step, red, other),
            _blended(head, step, green, other),
            _blended(head, step, blue, other),
        )
    if kind == GREY:
        grey = luma(head, colours)
        return grey, grey, grey
    if kind == PERMUTE:
        code = int(step.amount)
        return (
            _channel(colours, code // 9),
            _channel(colours, code // 3 % 3),
            _channel(colours, code % 3),
        )
    if kind == OPENCV_SATURATION:
        grey = opencv_luma(colours)
        return (
            _rounded_blend(step, red, grey),
            _rounded_blend(step, green, grey),
            _rounded_blend(step, blue, grey),
        )
    if kind == OPENCV_HSV:
        return _shifted_in_hsv(colours, step)
    if kind == HUE and head.is_pillow:
        return _turned_as_bytes(colours, step.amount)
    return _turned(colours, step.amount, head.is_float)
