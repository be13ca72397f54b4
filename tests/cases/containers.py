"""The readers of containers."""

from functools import partial

import numpy as np
from container_files import WRITERS, pair_arguments, some_pairs

from stoker import fn


def read(name, folder):
    path = folder / f".{name}"  # hidden from the readers of folders
    if not path.exists():
        path.write_bytes(WRITERS[name](some_pairs(10)))
    outputs = getattr(fn.readers, name)(**pair_arguments(name, [path]), random_shuffle=True)
    return list(outputs.values()) if isinstance(outputs, dict) else outputs


CASES = {f"readers.{name}": (None, partial(read, name)) for name in WRITERS}
CASES["decoders.text"] = (
    [np.frombuffer(text.encode(), np.uint8) for text in ("a cat", "né", "x", "two dogs")],
    fn.decoders.text,
)
CASES["decoders.number"] = (
    [np.frombuffer(text, np.uint8) for text in (b"7", b"12\n", b"-3", b"0")],
    fn.decoders.number,
)
