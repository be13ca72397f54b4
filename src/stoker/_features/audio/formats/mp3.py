"""Finds the streams in an MP3 file, which may be several files joined, with tags and padding.

FFmpeg fails on what lies between or after the frames, and trims only the first stream's padding.
"""

import re
from functools import cache

_RATES = {3: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}  # by version
_KILOBITS = {  # by whether it is MPEG-1, and the layer
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 2): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
    (False, 3): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}
_TAG = re.compile(rb"\0*(TAG|ID3|APETAGEX|LYRICSBEGIN)")
_ZEROS = re.compile(rb"\0*")
_FRAME_OR_TAG = re.compile(rb"\xff[\xe0-\xff]|ID3[\x02-\x04]\0|APETAGEX")
_SUMMARY = re.compile(rb"\0{9}(Xing|Info|VBRI)")  # a stream's first frame, which holds no sound
_SUMMARY_END, _LONGEST_FRAME = 42, 1729
_SURE_FRAMES = 3  # in a row; fewer may be chance


@cache
def _frame_sizes() -> dict[bytes, int]:
    """Returns each frame's size, by the first three bytes of its header."""
    sizes = {}
    for second in range(0xE0, 0x100):
        version, layer = second >> 3 & 3, 4 - (second >> 1 & 3)
        if version not in _RATES or layer not in (2, 3):
            continue
        samples = 576 if layer == 3 and version != 3 else 1152
        for third in range(0x10, 0xF0):
            if (rate := third >> 2 & 3) < 3:
                bits = 1000 * _KILOBITS[version == 3, layer][(third >> 4) - 1]
                size = samples // 8 * bits // _RATES[version][rate] + (third >> 1 & 1)
                sizes[bytes([0xFF, second, third])] = size
    return sizes


def may_begin(head: bytes) -> bool:
    return head.startswith((b"ID3", b"\0" * 8)) or head[:3] in _frame_sizes()


def past_tags(data: bytes) -> int:
    """Returns the size of the tags and padding that the data begins with."""
    start = 0
    while (after := _past_tag(data, _past_zeros(data, start))) > start:
        start = after
    return start


def streams(data: bytes) -> list[slice]:
    """Returns the frames of each stream; none if the data is not MP3, or has a free bit rate.

    A gap that is neither a tag nor a join is damage. It stays in, for the decoder to refuse.
    """
    first = past_tags(data)  # a recording of a broadcast begins within a frame
    starts = range(first, first + _LONGEST_FRAME if first else 1)
    if (start := next((at for at in starts if _is_frame(data, at)), None)) is None:
        return []
    found, sizes, offset = [], _frame_sizes(), start
    while offset < len(data):
        if size := sizes.get(data[offset : offset + 3]):
            if offset > start and _has_summary(data, offset):
                found.append(slice(start, offset))
                start = offset
            offset += size
            continue
        following = _next_frame(data, offset)
        if following == len(data):  # where a summary counts the frames, a loss would show
            is_clean = _past_zeros(data, offset) == following or _has_summary(data, start)
        else:
            is_clean = _has_summary(data, following)
        if is_clean or _is_tag(data, offset, following):
            found.append(slice(start, offset))
            start = following
        offset = following
    return found + [slice(start, len(data))] * (start < len(data))


def _has_summary(data: bytes, offset: int) -> bool:
    return _SUMMARY.search(data, offset + 4, offset + _SUMMARY_END) is not None


def _is_tag(data: bytes, start: int, end: int) -> bool:
    """Whether the range holds a tag.

    An APE tag may have only a footer, which an ID3 tag of 128 bytes may follow.
    """
    return bool(_TAG.match(data, start)) or b"APETAGEX" in data[max(end - 160, start) : end]


def _past_zeros(data: bytes, offset: int) -> int:
    found = _ZEROS.match(data, offset)
    return found.end() if found else offset


def _past_tag(data: bytes, offset: int) -> int:
    """Passes over a tag that states its size, since a picture in it may look like frames."""
    head = data[offset : offset + 32]
    if head.startswith(b"ID3") and len(head) > 10:
        size = sum((byte & 0x7F) << 7 * n for n, byte in enumerate(head[9:5:-1]))
        return offset + 10 + size + 10 * bool(head[5] & 0x10)
    if head.startswith(b"APETAGEX") and len(head) == 32 and head[23] & 0x20:  # it is the header
        return offset + 32 + int.from_bytes(head[12:16], "little")
    return offset


def _is_frame(data: bytes, offset: int) -> bool:
    for count in range(_SURE_FRAMES):
        if (size := _frame_sizes().get(data[offset : offset + 3])) is None:
            return count > 1 and offset == len(data)
        offset += size
    return True


def _next_frame(data: bytes, offset: int) -> int:
    while found := _FRAME_OR_TAG.search(data, offset):
        if _is_frame(data, found.start()):
            return found.start()
        after = _past_tag(data, found.start())
        offset = after if found.start() < after <= len(data) else found.start() + 1
    return len(data)
