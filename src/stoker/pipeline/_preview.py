"""How a notebook shows a pipeline: by a batch of a copy, so that the stream is left alone."""

import html
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

from stoker._engine.handle import Handle
from stoker._graph.nodes import in_order
from stoker._graph.serialisation import Graph
from stoker._stream.continuous import ContinuousSchedule
from stoker._stream.cursor import Cursor
from stoker._stream.source import Source
from stoker._util.redaction import redacted
from stoker._util.threads import is_interruption
from stoker.pipeline._outputs import text_errors
from stoker.tensors._preview import preview

NOT_RUN = (
    "No preview: that would call your own source, data set, sampler or function, which could "
    "change what it gives next. A batch from `run()` shows itself."
)


def noted(title: str, note: str) -> str:
    return f"<b>{html.escape(title)}</b><pre>{html.escape(note)}</pre>"


def shown(title: str, contents: Callable[[], str | None]) -> str:
    """Returns the title with the contents, or with the reason that there are none."""
    try:
        found = contents()
    except Exception as error:
        if is_interruption(error):
            raise
        text = redacted(f"No preview: {type(error).__name__}: {error}")
        return noted(title, text.encode(errors="replace").decode())
    return noted(title, NOT_RUN) if found is None else f"<b>{html.escape(title)}</b>{found}"


def calls_users_code(graph: Graph) -> bool:
    nodes = in_order([*(value._node for value in graph.outputs), *graph.preserved])
    return any(
        isinstance(it, Source) or it.is_live or is_users(vars(it).get("sampler"))
        for it in (node.operator for node in nodes)
    )


def is_users(sampler: object) -> bool:
    return sampler is not None and not type(sampler).__module__.startswith("stoker.")


def batch_of_copy(
    copy: Any, original: Handle | None, cursor: Cursor | None, names: Sequence[str] | None
) -> str:
    """Returns HTML for the batch at a cursor of the original's, and closes the copy."""
    with closing(copy):
        handle: Handle = copy._handle
        if original is not None:
            handle.program.reseed(original.program.seed, original.program.is_seeded)
            cursor = cursor or original.cursor
            is_own = isinstance(cursor.schedule, ContinuousSchedule)  # which has the readers in it
            schedule = handle.program.schedule(copy._restored) if is_own else cursor.schedule
            handle.seek(Cursor(schedule, cursor.position))
        parts = []
        for number, batch in enumerate(handle.take(list, ahead=False)):
            if text_errors(handle.program.outputs[number][0]) is None:
                batch = batch.relabelled(batch.layout or "")  # which drops the mark of text
            parts.append(preview(batch, repr(names[number]) if names else f"output {number}"))
        return "".join(parts)
