"""The parts of a `tf.train.Example` that are too seldom wanted to have a kernel."""

from collections.abc import Iterator

_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}  # by wire type


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(data[at : at + 10]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, at + place + 1
    return 0, len(data)


def first_fields(message: memoryview) -> Iterator[memoryview]:
    """Yields each string or message that is a message's field 1, up to any damage."""
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        if tag & 7 == _DELIMITED:
            size, at = _varint(message, at)
            if tag >> 3 == 1 and size <= len(message) - at:
                yield message[at : at + size]
            at += size
        elif tag & 7 == _VARINT:
            at = _varint(message, at)[1]
        else:
            at += _FIXED_SIZES.get(tag & 7, len(message))


def feature_names(example: memoryview) -> set[str]:
    entries = (entry for features in first_fields(example) for entry in first_fields(features))
    return {str(name, "utf-8", "replace") for entry in entries for name in first_fields(entry)}
