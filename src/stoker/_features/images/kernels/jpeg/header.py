"""Parses a JPEG's markers, and lays out a window's planes. The library gets anything unusual."""

import numpy as np

from stoker._core.kernel import record_type
from stoker._features.images.kernels.exif import EXIF_PREFIX, exif_orientation
from stoker._features.images.kernels.output import Box
from stoker._jit.bits import leading_zeros, number
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Record,
    Span,
    address_of,
    ceiling,
    constant_table,
    part,
    quotient,
    shift_right_unsigned,
    span,
)
from stoker._jit.simd.words import WORDS
from stoker._jit.system import round_up

UNSUPPORTED, SEQUENTIAL, PROGRESSIVE = range(3)

# `across` and `down` count blocks in an MCU. Tables are given by their offsets in the file.
FRAME = record_type(
    *("height", "width", "component_count", "across", "down", "restart_interval", "orientation"),
    "coding",
    "position",  # of the current scan's data, or of the marker after it
    # The current scan: its components, its band of coefficients, and the low bits that it and the
    # scan before it leave out.
    *("scanned_count", "first", "last", "shift", "earlier_shift"),
)
COMPONENT = record_type("id", "across", "down", "quantisation", "is_scanned", "dc", "ac")

# A FRAME is followed by its COMPONENTs, then by the offsets of the tables defined so far.
_QUANTISATION, _DC, _AC, _TABLE_COUNT = 0, 4, 8, 12
_COMPONENTS_AT = FRAME.itemsize
_TABLES_AT = _COMPONENTS_AT + 3 * COMPONENT.itemsize
FRAME_BYTES = _TABLES_AT + 8 * _TABLE_COUNT

MOST_BLOCKS_IN_MCU = 10
_LARGEST_SIDE = 65500  # libjpeg's limit

_SOF_BASELINE, _SOF_EXTENDED, _SOF_PROGRESSIVE, _DHT = 0xC0, 0xC1, 0xC2, 0xC4
_SOI, END_OF_IMAGE, _SOS, _DQT, _DRI, _COM = 0xD8, 0xD9, 0xDA, 0xDB, 0xDD, 0xFE
_APP0, _APP1, _APP14, _APP15 = 0xE0, 0xE1, 0xEE, 0xEF
_JFIF, _ADOBE, _RGB = map(int.from_bytes, (b"JFIF\0", b"Adobe", b"RGB"))

BLOCKS_AT_ONCE = WORDS // 8
MARGIN = 64  # bytes before and after a plane or a row

# The decoded part of a component. Coordinates count its own samples, of which the image has
# `width` by `height`; one of them covers `wide` by `tall` pixels. A block gives `side` by `side`
# samples. Its blocks lie in rows of `columns`, from `first_block` on.
PLANE = record_type(
    *("address", "size", "stride", "left", "top", "width", "height", "wide", "tall"),
    *("side", "first_block", "columns"),
    "row_mask",  # rows are kept in a ring, which stays in the cache
)

_BY_DIAGONAL = sorted(range(64), key=lambda i: (i // 8 + i % 8, i if (i // 8 + i % 8) % 2 else -i))
# An index beyond the block maps to the DC value, which is written last.
zigzag = constant_table(_BY_DIAGONAL + [0] * 192, np.uint8)


@inline
def components_of(frame: Record) -> Span:
    return span(address_of(frame) + _COMPONENTS_AT, frame.component_count, COMPONENT)


@inline
def _tables_of(frame: Record) -> Span:
    return span(address_of(frame) + _TABLES_AT, _TABLE_COUNT, np.int64)


@inline
def _next_segment(data: Span, frame: Record) -> tuple[int, Span]:
    """The marker at the frame's position, or -1, and its body. The position moves past both."""
    at = frame.position
    while at + 4 <= data.size and (data[at] != 0xFF or data[at + 1] in (0, 0xFF)):
        at += 1  # padding or a stray byte, which libjpeg passes over too
    length = number(data, at + 2, 2, True) - 2
    if length < 0 or data[at] != 0xFF or at + 4 + length > data.size:
        return -1, part(data, 0, 0)
    frame.position = at + 4 + length
    return data[at + 1], part(data, at + 4, length)


@routine
def parse(data: Span, frame: Record) -> bool:
    """Whether this is a grey or YCbCr JPEG of 8 bits. If so, reads up to its first scan's data."""
    tables = _tables_of(frame)
    for index in range(_TABLE_COUNT):
        tables[index] = 0
    frame.component_count = frame.restart_interval = frame.orientation = 0
    frame.position, has_jfif, adobe_transform = 2, False, -1
    is_valid = number(data, 0, 2, True) == 0xFF00 | _SOI
    while is_valid:
        marker, body = _next_segment(data, frame)
        if marker in (_SOF_BASELINE, _SOF_EXTENDED, _SOF_PROGRESSIVE):
            is_valid = frame.component_count == 0 and _parse_frame(body, frame)
            frame.coding = PROGRESSIVE if marker == _SOF_PROGRESSIVE else SEQUENTIAL
        elif marker == _DQT:
            is_valid = _note_tables(body, frame, False)
        elif marker == _APP0 and body.size >= 14 and number(body, 0, 5, True) == _JFIF:
            has_jfif = True
        elif marker == _APP1 and frame.orientation == 0 and number(body, 0, 6, True) == EXIF_PREFIX:
            frame.orientation = exif_orientation(body)
        elif marker == _APP14 and body.size >= 12 and number(body, 0, 5, True) == _ADOBE:
            adobe_transform = body[11]
        elif marker == _SOS and frame.component_count > 0:
            frame.orientation = max(frame.orientation, 1)
            if not (_parse_scan(body, frame) and _is_supported(frame)):
                frame.coding = UNSUPPORTED
            return frame.component_count == 1 or has_jfif or _is_ycbcr(frame, adobe_transform)
        else:
            is_valid = _parse_other(marker, body, frame)
    return False


@routine
def next_scan(data: Span, frame: Record) -> bool:
    """Reads from the marker that ended a scan up to the next one's data."""
    while True:
        marker, body = _next_segment(data, frame)
        if marker == _SOS:
            return _parse_scan(body, frame)
        if not _parse_other(marker, body, frame):
            return False


@routine
def _parse_other(marker: int, body: Span, frame: Record) -> bool:
    """Parses a segment that may stand before any scan, and returns whether it is valid."""
    if marker == _DHT:
        return _note_tables(body, frame, True)
    if marker == _DRI:
        frame.restart_interval = number(body, 0, 2, True)
        return body.size == 2
    return _APP0 <= marker <= _APP15 or marker == _COM


@inline
def _is_ycbcr(frame: Record, adobe_transform: int) -> bool:
    if adobe_transform >= 0:
        return adobe_transform == 1
    components = components_of(frame)
    return components[0].id << 16 | components[1].id << 8 | components[2].id != _RGB


@inline
def _parse_frame(body: Span, frame: Record) -> bool:
    if body.size not in (9, 15) or body[0] != 8 or body.size != 6 + 3 * body[5]:
        return False
    frame.height, frame.width = number(body, 1, 2, True), number(body, 3, 2, True)
    frame.component_count = body[5]
    frame.across = frame.down = 1
    components = components_of(frame)
    for index in range(components.size):
        component, sampling = components[index], body[7 + 3 * index]
        component.id, component.quantisation = body[6 + 3 * index], body[8 + 3 * index]
        if not (1 <= sampling >> 4 <= 4 and 1 <= sampling & 15 <= 4 and component.quantisation < 4):
            return False
        if components.size == 1:  # alone in its scan, it has one block in an MCU whatever it says
            sampling = 0x11
        component.across, component.down = sampling >> 4, sampling & 15
        frame.across = max(frame.across, component.across)
        frame.down = max(frame.down, component.down)
    return 0 < frame.height <= _LARGEST_SIDE and 0 < frame.width <= _LARGEST_SIDE


@routine
def _note_tables(body: Span, frame: Record, is_huffman: bool) -> bool:
    tables, start, at = _tables_of(frame), frame.position - body.size, 0
    while at + 17 <= body.size:
        kind, slot = body[at] >> 4, body[at] & 15
        size = 64 << kind
        if is_huffman:
            size = 16
            for length in range(1, 17):
                size += body[at + length]
        if kind > 1 or slot > 3 or size > 16 + 256:
            return False
        tables[(_QUANTISATION if not is_huffman else _AC if kind else _DC) + slot] = start + at
        at += 1 + size
    return at == body.size


@routine
def _parse_scan(body: Span, frame: Record) -> bool:
    """Parses a scan's header. Returns whether it names components of the frame, in their order."""
    components, tables = components_of(frame), _tables_of(frame)
    if body.size < 6 or body.size != 4 + 2 * body[0]:
        return False
    count = 0
    for index in range(components.size):
        component = components[index]
        component.is_scanned = count < body[0] and body[1 + 2 * count] == component.id
        if component.is_scanned:
            selectors, count = body[2 + 2 * count], count + 1
            if selectors & 0xCC:
                return False
            component.dc = tables[_DC + (selectors >> 4)]
            component.ac = tables[_AC + (selectors & 3)]
    band = part(body, body.size - 3, 3)
    frame.scanned_count, frame.first, frame.last = count, band[0], band[1]
    frame.earlier_shift, frame.shift = band[2] >> 4, band[2] & 15
    return count == body[0]


@inline
def _is_supported(frame: Record) -> bool:
    """Checks the tables and the sampling, and that a sequential file has a single scan."""
    components, blocks = components_of(frame), 0
    is_sequential = frame.coding == SEQUENTIAL
    for index in range(components.size):
        component, following = components[index], components[(index + 1) % components.size]
        component.quantisation = _tables_of(frame)[_QUANTISATION + component.quantisation]
        if component.quantisation == 0 or (components.size > 1 and component.id == following.id):
            return False
        if is_sequential and not (component.is_scanned and component.dc and component.ac):
            return False
        if frame.across % component.across or frame.down % component.down:
            return False
        blocks += component.across * component.down
    is_whole = (frame.first, frame.last, frame.earlier_shift, frame.shift) == (0, 63, 0, 0)
    return blocks <= MOST_BLOCKS_IN_MCU and (is_whole or not is_sequential)


@inline
def covering_mcus(window: Box, frame: Record, halvings: int) -> Box:
    top, left, height, width = window
    if height == 0 or width == 0:
        return 0, 0, 0, 0
    first_row, rows = _covering(top, height, frame.height, frame.down, halvings)
    first_column, columns = _covering(left, width, frame.width, frame.across, halvings)
    return first_row, first_column, rows, columns


@inline
def _covering(start: int, extent: int, limit: int, blocks: int, halvings: int) -> tuple[int, int]:
    reach = 1 if blocks > 1 else 0  # upsampling reads the neighbouring sample
    first = quotient(max(start - reach, 0) << halvings, 8 * blocks)
    return first, ceiling(min(start + extent + reach << halvings, limit), 8 * blocks) - first


@inline
def lay_out(
    planes: Span, frame: Record, mcus: Box, rows_of_mcus: int, halvings: int
) -> tuple[int, int]:
    """Fills in the planes, but for their addresses. Returns the number of blocks and of bytes."""
    block_count = size = 0
    for index in range(planes.size):
        plane, component = planes[index], components_of(frame)[index]
        wide, tall = quotient(frame.across, component.across), quotient(frame.down, component.down)
        side = 8 >> halvings
        while side < 8 and not (wide | tall) & 1:  # a larger transform instead of upsampling
            side, wide, tall = 2 * side, wide >> 1, tall >> 1
        plane.side, plane.wide, plane.tall = side, wide, tall
        plane.width = ceiling(frame.width, wide << halvings)
        plane.height = ceiling(frame.height, tall << halvings)
        plane.top, plane.left = side * component.down * mcus[0], side * component.across * mcus[1]
        # Blocks are transformed several at a time. Eight bytes are written however small one is.
        plane.first_block = block_count
        plane.columns = round_up(component.across * max(mcus[3], 1), BLOCKS_AT_ONCE)
        plane.stride = side * plane.columns + 16 - 2 * side
        plane.row_mask = shift_right_unsigned(-1, leading_zeros(side * component.down + 1))
        plane.size = round_up(plane.stride * (plane.row_mask + 1), 64) + 2 * MARGIN
        block_count += plane.columns * component.down * rows_of_mcus
        size += plane.size
    return block_count, size
