"""Runs pipelines in step, and keeps count of where in which epoch they are."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from stoker._core.batch import Stored
from stoker._core.errors import PipelineError
from stoker._core.operator import Position
from stoker._engine.checkpoint import Checkpoint
from stoker.pipeline import Pipeline
from stoker.plugin._schedules import Schedule

Outputs = tuple[Stored, ...]


class _Taken(NamedTuple):
    position: Position  # of the pipeline, before it gave this
    outcome: Outputs | Exception


class Stepper:
    """Without a schedule, an epoch lasts until an external source ends it.

    Batches wait in their pipelines until they are handed out, so a checkpoint is always exact.
    """

    def __init__(self, pipelines: Sequence[Pipeline], schedule: Schedule | None) -> None:
        self._pipelines = pipelines
        self.schedule = schedule
        # What a step had gathered when it was interrupted, so that the next call completes it.
        self._taken: list[_Taken] = []
        places = {self._resumed_place(pipeline) for pipeline in pipelines}
        if len(places) > 1:
            raise RuntimeError("the pipelines must all resume from one call of `checkpoints`")
        self.epoch, self.step = places.pop()

    def prefetch(self) -> None:
        for pipeline in self._pipelines:
            pipeline.schedule_run()

    def is_epoch_over(self) -> bool:
        if self.schedule is not None and self.step >= self.schedule.steps(self.epoch):
            return True
        return self._has_a_source_ended()

    def take(self) -> list[Outputs]:
        """Each pipeline's next batch. If one fails, the step is spent for all of them."""
        for pipeline in self._pipelines[len(self._taken) :]:
            position = pipeline._engine.position
            try:
                self._taken.append(_Taken(position, tuple(pipeline._take())))
            except Exception as error:
                if pipeline._engine.position == position:  # it has no data yet, or is closed
                    raise
                self._taken.append(_Taken(position, error))
        for pipeline in self._pipelines:
            pipeline._run_ahead()
        outcomes = [taken.outcome for taken in self._taken]
        self._taken, self.step = [], self.step + 1
        errors = [outcome for outcome in outcomes if isinstance(outcome, Exception)]
        if not errors:
            return [outcome for outcome in outcomes if isinstance(outcome, tuple)]
        for note in [f"Another pipeline failed in the same step: {other}" for other in errors[1:]]:
            errors[0].add_note(note)
        try:
            raise errors[0]
        finally:
            del errors, outcomes  # or the traceback would form a cycle that holds the pipelines

    def begin_next_epoch(self) -> None:
        steps_run = 0 if self.schedule is None else self.schedule.steps_run(self.epoch)
        while self.step < steps_run and not self._has_a_source_ended():
            step = self.step
            try:
                self.take()
            except PipelineError:
                if self.step == step:
                    raise
                # Otherwise the bad sample is in a batch that the user asked to drop.
        self.prefetch()
        for pipeline in self._pipelines:
            if pipeline._engine.is_exhausted:
                pipeline.reset()
        self.epoch, self.step = self.epoch + 1, 0
        self.prefetch()

    def abandon_epoch(self) -> None:
        """Begins the next epoch where it would have begun, without computing what lies between."""
        left = 0 if self.schedule is None else self.schedule.steps_run(self.epoch) - self.step
        for number, pipeline in enumerate(self._pipelines):
            engine, size = pipeline._engine, pipeline.max_batch_size
            steps = left - (number < len(self._taken))
            if engine.program.sources:
                engine.begin_epoch(engine.position.epoch + 1, steps * size)
            else:
                engine.seek(engine.position.after(steps * size, steps))
        self._taken, self.epoch, self.step = [], self.epoch + 1, 0
        self.prefetch()

    def _has_a_source_ended(self) -> bool:
        for pipeline in self._pipelines[len(self._taken) :]:
            engine = pipeline._engine
            pipeline.schedule_run()
            # A pass over the source that began in an earlier epoch does not end this one.
            if engine.is_exhausted and self.schedule and engine.position.iteration > self.step:
                pipeline.reset()
                pipeline.schedule_run()
            if engine.is_exhausted:
                return True
        return False

    def checkpoints(self) -> list[bytes]:
        state = {"epoch": self.epoch, "step": self.step, "schedule": self._describe_schedule()}
        engines = [pipeline._engine for pipeline in self._pipelines]
        positions = [taken.position for taken in self._taken]
        positions += [engine.position for engine in engines[len(positions) :]]
        return [
            Checkpoint.of(engine.program, position, state).dumps()
            for engine, position in zip(engines, positions, strict=True)
        ]

    def _resumed_place(self, pipeline: Pipeline) -> tuple[int, int]:
        restored, position = pipeline._restored, pipeline._engine.position
        if restored is None:
            return 0, 0
        if restored.iterator is not None and restored.position == position:
            return self._saved_place(restored.iterator)
        # No iterator's counters apply, so count as if one had run from the start.
        if self.schedule is None:
            return position.epoch, position.iteration
        return self.schedule.locate(position.offset // pipeline.max_batch_size)

    def _saved_place(self, state: dict[str, Any]) -> tuple[int, int]:
        place = state.get("epoch", -1), state.get("step", -1)
        if not all(type(number) is int and number >= 0 for number in place):
            raise RuntimeError("`checkpoint` is damaged: its iterator's counters are not valid")
        if state.get("schedule") != self._describe_schedule():
            raise RuntimeError(
                f"the checkpoint does not fit this iterator: an epoch was {state.get('schedule')}, "
                f"and is now {self._describe_schedule()}"
            )
        return place

    def _describe_schedule(self) -> str:
        return str(self.schedule or "as long as its external source")
