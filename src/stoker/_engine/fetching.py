"""Takes a batch from all of a program's sources together, on the user's thread."""

import numpy as np

from stoker._compute.views import take_samples
from stoker._core.batch import Stored
from stoker._core.errors import PipelineError
from stoker._engine.profile.meter import Meter
from stoker._engine.program import Program
from stoker._graph.nodes import Node
from stoker._stream.cursor import Step
from stoker._stream.source import Source
from stoker._util.stopwatch import switch
from stoker._util.threads import is_interruption

POLL_SECONDS = 0.1

Fetched = dict[Node, tuple[Stored, ...]]


class SourceFetcher:
    """Gathers one batch from every source."""

    def __init__(self, program: Program, meter: Meter) -> None:
        self._program, self._accounts = program, meter.fetching
        # What was gathered before a Ctrl-C is kept, so that the next call completes the batch.
        self.fetched: Fetched = {}

    def unfed(self) -> list[tuple[Node, Source]]:
        return [(node, it) for node, it in self._program.sources.items() if not it.is_ready()]

    def gather(self, step: Step) -> int | None:
        """Asks the sources that are ready and have not answered yet. Returns their batch size.

        Every source is asked even if one fails, or images and labels would fall out of step.
        """
        errors: list[Exception] = []
        try:
            # Fed batches go last, since they must stay queued if another source ends the epoch.
            for node, source in sorted(self._program.sources.items(), key=lambda it: it[1].is_fed):
                if source.is_fed and errors and all(isinstance(e, StopIteration) for e in errors):
                    break
                if node not in self.fetched and source.is_ready():
                    self._ask(node, source, step, errors)
            if errors:
                raise min(errors, key=lambda error: isinstance(error, StopIteration))
        finally:
            errors.clear()  # or a traceback would form a cycle that holds the pipeline
        sizes = {len(batch): node for node, batches in self.fetched.items() for batch in batches}
        if len(sizes) > 1:
            found = " and ".join(f"{size} from {node.origin}" for size, node in sizes.items())
            raise PipelineError(f"all inputs of a batch need the same number of samples: {found}")
        return next(iter(sizes), None)

    def _ask(self, node: Node, source: Source, step: Step, errors: list[Exception]) -> None:
        outer = switch(self._accounts[node.origin])
        try:
            self.fetched[node] = batches = source.fetch(step)
            if step.real is not None and source.is_sequential:
                self.fetched[node] = tuple(_fitted(it, step.real, step.size) for it in batches)
        except Exception as error:
            if is_interruption(error):
                raise
            error.__notes__ = [f"in {node.origin}", *getattr(error, "__notes__", ())]
            errors.append(error)
        finally:
            switch(outer)


def _fitted(batch: Stored, real: int, size: int) -> Stored:
    """Cuts a batch to an epoch's last samples, and repeats them as the readers' fillers do."""
    if len(batch) < real:
        raise PipelineError(f"a source gave {len(batch)} of {real} samples")
    is_whole = len(batch) == real == size
    return batch if is_whole else take_samples([batch], np.arange(size) % max(real, 1))


def unfed_error(node: Node) -> PipelineError:
    return node.origin.failure(ValueError("it has no data; call `feed_input` before `run`"))
