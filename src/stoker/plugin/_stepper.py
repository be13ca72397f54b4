"""Runs pipelines in step, and keeps count of where in which epoch they are."""

from collections.abc import Sequence
from typing import NamedTuple

from stoker._core.batch import Stored
from stoker._core.cancelling import is_interruption
from stoker._core.errors import PipelineError
from stoker._engine.handle import Handle
from stoker._stream.accounting import Epochs
from stoker._stream.cursor import Cursor, Position
from stoker._stream.state import IteratorState


class _Taken(NamedTuple):
    position: Position  # of the pipeline, before it gave this
    outcome: list[Stored] | Exception


class Stepper:
    """Without `epochs`, an epoch lasts until an external source ends it.

    Batches wait in their pipelines until they are handed out, so a checkpoint is always exact.
    """

    def __init__(self, handles: Sequence[Handle], epochs: Epochs | None) -> None:
        self._handles, self.epochs = handles, epochs
        # What a step had gathered when it was interrupted, so that the next call completes it.
        self._taken: list[_Taken] = []
        self._left_at: list[Position] = []  # by the last step of this epoch
        places = {self._resumed_place(handle) for handle in handles}
        if len(places) > 1:
            raise RuntimeError("the pipelines must all resume from one call of `checkpoints`")
        self.epoch, self.step = places.pop()

    def prefetch(self) -> None:
        for handle in self._handles:
            handle.request()

    def is_epoch_over(self) -> bool:
        if self.epochs is not None and self.step >= self.epochs.steps(self.epoch):
            return True
        return self._has_a_source_ended()

    def take(self) -> list[list[Stored]]:
        """Returns each pipeline's next batch. If one fails, the step is spent for all of them."""
        for number in range(len(self._taken), len(self._handles)):
            handle = self._handles[number]
            position = handle.cursor.position
            if not self._left_at:
                handle.refresh()
            elif position.offset != self._left_at[number].offset:
                raise RuntimeError(
                    "something else has run the iterator's pipeline, so this epoch would lose "
                    "samples; `reset` begins the next"
                )
            try:
                self._taken.append(_Taken(position, handle.take(list)))
            except Exception as error:
                if handle.cursor.position == position or is_interruption(error):
                    raise  # it has no data yet, or is closed
                self._taken.append(_Taken(position, error))
        outcomes = [taken.outcome for taken in self._taken]
        self._left_at = [handle.cursor.position for handle in self._handles]
        self._taken, self.step = [], self.step + 1
        errors = [outcome for outcome in outcomes if isinstance(outcome, Exception)]
        if not errors:
            return [outcome for outcome in outcomes if isinstance(outcome, list)]
        for note in [f"Another pipeline failed in the same step: {other}" for other in errors[1:]]:
            errors[0].add_note(note)
        try:
            raise errors[0]
        finally:
            del errors, outcomes  # or the traceback would form a cycle that holds the pipelines

    def begin_next_epoch(self) -> None:
        steps_run = 0 if self.epochs is None else self.epochs.steps_run(self.epoch)
        while self.step < steps_run and not self._has_a_source_ended():
            step = self.step
            try:
                self.take()
            except PipelineError:
                if self.step == step:
                    raise
                # Otherwise the bad sample is in a batch that the user asked to drop.
        self.prefetch()
        for handle in self._handles:
            if handle.is_exhausted:
                handle.reset()
        self._count_epoch()

    def abandon_epoch(self) -> None:
        """Begins the next epoch where it would have begun, without computing what lies between."""
        left = 0 if self.epochs is None else self.epochs.steps_run(self.epoch) - self.step
        for number, handle in enumerate(self._handles):
            steps, position = left - (number < len(self._taken)), handle.cursor.position
            if self._left_at and number >= len(self._taken) and not handle.program.sources:
                position = self._left_at[number]
            samples = steps * handle.program.batch_size
            if handle.program.sources:
                handle.seek(handle.begin_epoch(position.epoch + 1, samples))
            else:
                handle.seek(Cursor(handle.cursor.schedule, position.after(samples, steps)))
        self._count_epoch()

    def _count_epoch(self) -> None:
        self._taken, self._left_at, self.epoch, self.step = [], [], self.epoch + 1, 0
        self.prefetch()

    def _has_a_source_ended(self) -> bool:
        for handle in self._handles[len(self._taken) :]:
            handle.request()
            # A pass over the source that began in an earlier epoch does not end this one.
            if handle.is_exhausted and self.epochs and handle.cursor.position.iteration > self.step:
                handle.reset()
                handle.request()
            if handle.is_exhausted:
                return True
        return False

    def checkpoints(self) -> list[bytes]:
        state = IteratorState(self.epoch, self.step, self._describe_epochs())
        positions = [taken.position for taken in self._taken]
        positions += [handle.cursor.position for handle in self._handles[len(positions) :]]
        return [it.state(at, state) for it, at in zip(self._handles, positions, strict=True)]

    def _resumed_place(self, handle: Handle) -> tuple[int, int]:
        restored, position = handle.settings.restored, handle.cursor.position
        if restored is None:
            return 0, 0
        if (saved := restored.iterator) is not None and restored.position == position:
            if saved.schedule != self._describe_epochs():
                raise RuntimeError(
                    f"the checkpoint does not fit this iterator: an epoch was {saved.schedule}, "
                    f"and is now {self._describe_epochs()}"
                )
            return saved.epoch, saved.step
        # No iterator's counters apply, so count as if one had run from the start.
        if self.epochs is None:
            return position.epoch, position.iteration
        return self.epochs.locate(position.offset // handle.program.batch_size)

    def _describe_epochs(self) -> str:
        return str(self.epochs or "as long as its external source")
