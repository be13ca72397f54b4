"""Reads a serialised pipeline, which may be stoker's or DALI's."""

import os
from pathlib import Path

from stoker._graph import serialisation

FilePath = str | os.PathLike[str]

_DALI_STARTS = (b"\x08", b"\x10")  # the number of threads or, without that, the batch size


def load_graph(text: bytes | str | None, filename: FilePath | None) -> serialisation.Graph:
    if filename is None:
        return _graph_of(text or b"")
    try:
        return _graph_of(Path(filename).read_bytes())
    except RuntimeError as error:
        raise RuntimeError(f"{os.fspath(filename)}: {error}") from None


def _graph_of(text: bytes | str) -> serialisation.Graph:
    if isinstance(text, str) or text[:1] not in _DALI_STARTS:
        return serialisation.loads(text)
    from stoker.pipeline._from_dali import graph_of

    try:
        return graph_of(bytes(text))
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise RuntimeError(f"DALI's serialised pipeline cannot be loaded: {error}") from None
