"""Parses a JPEG file up to its scan. Anything unusual is left to the library."""

import numpy as np

from stoker._kernels.compiling import inline, routine
from stoker._kernels.native import Record, Span, address_of, part, record, span, stack_bytes
from stoker._kernels.system import operand, operand_bytes
from stoker._kernels.tables import DECLINED, DONE, HEADER, OTHER_FILE, PLAIN_JPEG


def _integers(names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in names.split()], align=True)


# `across` and `down` count blocks in an MCU. Tables are given by their offsets in the file.
FRAME = _integers(
    "height width component_count across down restart_interval scan orientation is_baseline"
)
COMPONENT = _integers("id across down quantisation dc ac")

# A FRAME is followed by its COMPONENTs, then by the offsets of the tables defined so far.
_QUANTISATION, _DC, _AC, _TABLE_COUNT = 0, 4, 8, 12
_COMPONENTS_AT = FRAME.itemsize
_TABLES_AT = _COMPONENTS_AT + 3 * COMPONENT.itemsize
FRAME_BYTES = _TABLES_AT + 8 * _TABLE_COUNT

MOST_BLOCKS_IN_MCU = 10
_LARGEST_SIDE = 65500  # libjpeg's limit

_SOF_BASELINE, _SOF_EXTENDED, _SOF_PROGRESSIVE, _DHT = 0xC0, 0xC1, 0xC2, 0xC4
_SOI, _EOI, _SOS, _DQT, _DRI, _COM = 0xD8, 0xD9, 0xDA, 0xDB, 0xDD, 0xFE
_APP0, _APP1, _APP14, _APP15 = 0xE0, 0xE1, 0xEE, 0xEF
_JFIF, _EXIF, _ADOBE = (int.from_bytes(tag) for tag in (b"JFIF\0", b"Exif\0\0", b"Adobe"))
_INTEL, _MOTOROLA, _RGB = (int.from_bytes(tag) for tag in (b"II*\0", b"MM\0*", b"RGB"))
_ORIENTATION_TAG, _SHORT, _LONG = 0x0112, 3, 4


def read_jpeg_header(row: int, operands: int, workspace: int) -> int:
    frame = record(address_of(stack_bytes(FRAME_BYTES)), FRAME)
    data = operand_bytes(operands, 1)
    if not parse(data, frame):
        return DECLINED
    header = record(operand(operands, 0).address, HEADER)
    header.height, header.width = frame.height, frame.width
    header.channels, header.orientation = frame.component_count, frame.orientation
    is_ended = _number(data, data.size - 2, 2, True) == 0xFF00 | _EOI
    header.kind = PLAIN_JPEG if is_ended else OTHER_FILE
    return DONE


@inline
def components_of(frame: Record) -> Span:
    return span(address_of(frame) + _COMPONENTS_AT, frame.component_count, COMPONENT)


@inline
def _number(data: Span, start: int, size: int, is_big_endian: bool) -> int:
    """-1 if it does not lie within the data."""
    if start + size > data.size:
        return -1
    value = 0
    for index in range(size):
        value = value << 8 | data[start + (index if is_big_endian else size - 1 - index)]
    return value


@routine
def parse(data: Span, frame: Record) -> bool:
    """Whether this is a grey or YCbCr JPEG of 8 bits. If so, fills in the frame."""
    tables = span(address_of(frame) + _TABLES_AT, _TABLE_COUNT, np.int64)
    for index in range(_TABLE_COUNT):
        tables[index] = 0
    frame.component_count = frame.restart_interval = frame.orientation = 0
    has_jfif, adobe_transform = False, -1
    if _number(data, 0, 2, True) != 0xFF00 | _SOI:
        return False
    at = 2
    while at + 4 <= data.size and data[at] == 0xFF:
        marker = data[at + 1]
        if marker == 0xFF:  # padding
            at += 1
            continue
        length = _number(data, at + 2, 2, True) - 2
        start, at = at + 4, at + 4 + length
        if length < 0 or at > data.size:
            return False
        body, is_valid = part(data, start, length), True
        if marker in (_SOF_BASELINE, _SOF_EXTENDED, _SOF_PROGRESSIVE):
            is_valid = frame.component_count == 0 and _parse_frame(body, frame)
            frame.is_baseline = marker != _SOF_PROGRESSIVE
        elif marker in (_DQT, _DHT):
            is_valid = _note_tables(body, start, tables, marker == _DHT)
        elif marker == _DRI:
            frame.restart_interval, is_valid = _number(body, 0, 2, True), length == 2
        elif marker == _APP0 and length >= 14 and _number(body, 0, 5, True) == _JFIF:
            has_jfif = True
        elif marker == _APP1 and frame.orientation == 0 and _number(body, 0, 6, True) == _EXIF:
            frame.orientation = _orientation(part(body, 6, length - 6))
        elif marker == _APP14 and length >= 12 and _number(body, 0, 5, True) == _ADOBE:
            adobe_transform = body[11]
        elif marker == _SOS and frame.component_count > 0:
            frame.scan, frame.orientation = at, max(frame.orientation, 1)
            frame.is_baseline &= _parse_scan(body, frame, tables)
            return frame.component_count == 1 or has_jfif or _is_ycbcr(frame, adobe_transform)
        else:
            is_valid = _APP0 <= marker <= _APP15 or marker == _COM
        if not is_valid:
            return False
    return False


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
    frame.height, frame.width = _number(body, 1, 2, True), _number(body, 3, 2, True)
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


@inline
def _note_tables(body: Span, start: int, tables: Span, is_huffman: bool) -> bool:
    at = 0
    while at + 17 <= body.size:
        kind, number = body[at] >> 4, body[at] & 15
        size = 64 << kind
        if is_huffman:
            size = 16
            for length in range(1, 17):
                size += body[at + length]
        if kind > 1 or number > 3 or size > 16 + 256:
            return False
        tables[(_QUANTISATION if not is_huffman else _AC if kind else _DC) + number] = start + at
        at += 1 + size
    return at == body.size


@inline
def _parse_scan(body: Span, frame: Record, tables: Span) -> bool:
    """Whether one sequential scan holds all components, with tables and sampling that we handle."""
    components = components_of(frame)
    count, blocks = components.size, 0
    if (
        body.size != 4 + 2 * count
        or body[0] != count
        or _number(body, 1 + 2 * count, 3, True) != 63 << 8
    ):
        return False
    for index in range(count):
        component, selectors = components[index], body[2 + 2 * index]
        is_repeated = count > 1 and component.id == components[(index + 1) % count].id
        if body[1 + 2 * index] != component.id or is_repeated or selectors & 0xCC:
            return False
        component.quantisation = tables[_QUANTISATION + component.quantisation]
        component.dc, component.ac = tables[_DC + (selectors >> 4)], tables[_AC + (selectors & 3)]
        if min(component.quantisation, component.dc, component.ac) == 0:
            return False
        if frame.across % component.across or frame.down % component.down:
            return False
        blocks += component.across * component.down
    return blocks <= MOST_BLOCKS_IN_MCU


@inline
def _orientation(tiff: Span) -> int:
    """EXIF's orientation, or 1 if it is absent or malformed."""
    magic = _number(tiff, 0, 4, True)
    is_big_endian = magic == _MOTOROLA
    directory = _number(tiff, 4, 4, is_big_endian)
    if magic not in (_INTEL, _MOTOROLA) or directory < 0:
        return 1
    for index in range(_number(tiff, directory, 2, is_big_endian)):
        entry = directory + 2 + 12 * index
        if entry + 12 <= tiff.size and _number(tiff, entry, 2, is_big_endian) == _ORIENTATION_TAG:
            kind = _number(tiff, entry + 2, 2, is_big_endian)
            value = _number(tiff, entry + 8, 2 if kind == _SHORT else 4, is_big_endian)
            return value if kind in (_SHORT, _LONG) and 1 <= value <= 8 else 1
    return 1
