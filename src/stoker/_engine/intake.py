"""Takes a batch from all of a program's sources together, on the user's thread."""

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
        # Fed batches are taken last, since they must stay queued if another source ends the epoch.
        self._sources = sorted(program.sources.items(), key=lambda item: item[1].is_fed)
        # What was gathered before a Ctrl-C is kept, so that the next call completes the batch.
        self._fetched: dict[Node, tuple[Stored, ...]] = {}

    def unfed(self) -> list[tuple[Node, Source]]:
        return [(node, source) for node, source in self._sources if not source.is_ready()]

    def forget(self) -> None:
        self._fetched = {}

    def fetch(self, position: Position) -> Request:
        fetched, errors = self._fetched, list[Exception]()
        # Every source is asked even if one fails, or images and labels would fall out of step.
        for node, source in self._sources:
            if source.is_fed and errors and all(isinstance(e, StopIteration) for e in errors):
                break
            outer = switch(self._accounts[node.origin])
            try:
                fetched[node] = fetched.get(node) or source.fetch(position)
            except Exception as error:
                error.__notes__ = [f"in {node.origin}", *getattr(error, "__notes__", ())]
                errors.append(error)
            finally:
                switch(outer)
        self.forget()
        if errors:
            try:
                raise min(errors, key=lambda error: isinstance(error, StopIteration))
            finally:
                errors.clear()  # or a traceback would form a cycle that holds the pipeline
        sizes = {len(batch): node for node, batches in fetched.items() for batch in batches}
        if len(sizes) > 1:
            found = " and ".join(f"{size} from {node.origin}" for size, node in sizes.items())
            raise PipelineError(f"all inputs of a batch need the same number of samples: {found}")
        return Request(position, next(iter(sizes), self._batch_size), fetched)


def unfed_error(node: Node) -> PipelineError:
    return node.origin.failure(ValueError("it has no data; call `feed_input` before `run`"))
