"""Takes a batch from all of a program's sources together, on the user's thread."""

from collections.abc import Callable, Iterable

from stoker._core.batch import Stored
from stoker._core.errors import PipelineError
from stoker._core.operator import Position, Source
from stoker._core.stopwatch import switch
from stoker._engine.executor import Request
from stoker._engine.profile.meter import Meter
from stoker._engine.program import Program
from stoker._graph.nodes import Node

POLL_SECONDS = 0.1


class Intake:
    def __init__(self, program: Program, meter: Meter) -> None:
        self._batch_size, self._accounts = program.batch_size, meter.fetching
        self._nodes = {source: node for node, source in program.sources.items()}
        # What was gathered before a Ctrl-C is kept, so that the next call completes the batch.
        self._fetched: dict[Node, tuple[Stored, ...]] = {}

    def unfed(self) -> list[tuple[Node, Source]]:
        return [(node, source) for source, node in self._nodes.items() if not source.is_ready()]

    def forget(self) -> None:
        self._fetched = {}

    def fetch(self, position: Position) -> Request:
        if not self._nodes:
            return Request(position, self._batch_size, {})
        fetched = self._fetched

        def ask(source: Source) -> None:
            node = self._nodes[source]
            outer = switch(self._accounts[node.origin])
            try:
                fetched[node] = fetched.get(node) or source.fetch(position)
            except Exception as error:
                error.__notes__ = [f"in {node.origin}", *getattr(error, "__notes__", ())]
                raise
            finally:
                switch(outer)

        try:
            ask_together(self._nodes, ask)
        except Exception:
            self.forget()
            raise
        self.forget()
        sizes = {len(batch): node for node, batches in fetched.items() for batch in batches}
        if len(sizes) > 1:
            found = " and ".join(f"{size} from {node.origin}" for size, node in sizes.items())
            raise PipelineError(f"all inputs of a batch need the same number of samples: {found}")
        return Request(position, next(iter(sizes)), fetched)


def ask_together(sources: Iterable[Source], ask: Callable[[Source], None]) -> None:
    """Every source is asked even if one fails, or images and labels would fall out of step."""
    errors: list[Exception] = []
    try:
        # Fed batches are taken last, since they must stay queued if another source ends the epoch.
        for source in sorted(sources, key=lambda source: source.is_fed):
            if source.is_fed and errors and all(isinstance(e, StopIteration) for e in errors):
                break
            try:
                ask(source)
            except Exception as error:
                errors.append(error)
        if errors:
            raise min(errors, key=lambda error: isinstance(error, StopIteration))
    finally:
        errors.clear()  # or a traceback would form a cycle that holds the pipeline


def unfed_error(node: Node) -> PipelineError:
    return node.origin.failure(ValueError("it has no data; call `feed_input` before `run`"))
