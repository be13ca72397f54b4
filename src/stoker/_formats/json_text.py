"""JSON from files. Python's parser overflows its stack if a program raises the recursion limit."""

import json
from typing import Any

import numpy as np

from stoker._formats import limits

_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)


def loads(text: str | bytes, **options: Any) -> Any:
    if isinstance(text, bytes | bytearray):
        text = text.decode(json.detect_encoding(text), "surrogatepass")
    check_nesting(text)
    try:
        return json.loads(text, **options)
    except RecursionError:
        raise ValueError("it is nested more deeply than Python allows") from None


def check_nesting(text: str) -> None:
    if len(text) < 1 << 16 and str.count(text, "[") + text.count("{") <= limits.NESTING.value():
        return
    plain = text.encode("ascii", "ignore").replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(plain.translate(None, _ALL_BUT_STRUCTURE).replace(b'""', b""), np.uint8)
    is_quoted = np.logical_xor.accumulate(marks == ord('"'))
    depths = _STEPS[marks[~is_quoted]].cumsum(dtype=np.int32)
    limits.NESTING.check(int(depths.max(initial=0)), "it is nested {} deep")
