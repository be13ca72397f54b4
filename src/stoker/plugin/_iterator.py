"""The iterator that each framework's plugin completes, which runs pipelines in step."""

from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, Self, TypeVar

from stoker._core.batch import Stored
from stoker._core.errors import PipelineError
from stoker._engine.handle import Handle
from stoker._loading.export import Exported, as_one
from stoker._stream.cursor import Cursor, Position
from stoker._stream.state import IteratorState
from stoker._util.threads import is_interruption
from stoker.pipeline import Pipeline
from stoker.pipeline._outputs import check_output_map
from stoker.pipeline._pipeline import handle_of
from stoker.plugin._accounting import Epochs, LastBatchPolicy, ShardEpochs, SizedEpochs

Step = TypeVar("Step")

_AUTO_RESET = {True: True, "yes": True, False: False, "no": False, None: False}


class _Taken(NamedTuple):
    position: Position  # of the pipeline, before it gave this
    outcome: list[Stored] | Exception


class Stepper:
    """Runs pipelines in step. Without `epochs`, an epoch lasts until an external source ends it.

    Batches wait in their pipelines until they are handed out, so a checkpoint is always exact.
    """

    def __init__(self, handles: Sequence[Handle], epochs: Epochs | None) -> None:
        self._handles, self.epochs = handles, epochs
        # What a step had gathered when it was interrupted, so that the next call completes it.
        self._taken: list[_Taken] = []
        self._left_at: list[Position] = []  # the pipelines' positions after this epoch's last step
        resumed = {self._resumed_step(handle) for handle in handles}
        if len(resumed) > 1:
            raise RuntimeError("the pipelines must all resume from one call of `checkpoints`")
        self.epoch, self.step = resumed.pop()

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

    def _resumed_step(self, handle: Handle) -> tuple[int, int]:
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


class BaseIterator(Generic[Step]):
    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: float | None,
        reader_name: str | None,
        auto_reset: bool | str | None,
        last_batch_padded: bool,
        last_batch_policy: LastBatchPolicy,
        prepare_first_batch: bool,
    ) -> None:
        if auto_reset not in _AUTO_RESET:
            raise ValueError(f"`auto_reset` must be a bool, 'yes' or 'no', got {auto_reset!r}")
        if not isinstance(last_batch_policy, LastBatchPolicy):
            raise TypeError(
                f"`last_batch_policy` must be a stoker LastBatchPolicy, got {last_batch_policy!r}"
            )
        self._pipes: list[Any] = (
            list(pipelines) if isinstance(pipelines, list | tuple) else [pipelines]
        )
        self._handles = _handles(self._pipes)
        self._num_gpus = len(self._pipes)
        self.batch_size = self._pipes[0].max_batch_size
        self.output_map = _output_names(output_map, self._pipes)
        self._resets_itself = _AUTO_RESET[auto_reset]
        epochs = _epochs(self._pipes, size, reader_name, last_batch_padded, last_batch_policy)
        self._stepper = Stepper(self._handles, epochs)
        if prepare_first_batch:
            self._prepare_first_batch()

    def _export(self, name: str, batch: Stored, size: int | None) -> Any:
        """The first `size` samples of an output, as `_hand_over` gets them."""
        return as_one(batch, size)

    def _hand_over(self, batches: list[dict[str, Exported]]) -> Step:
        """Gives the framework each pipeline's outputs, which nothing else will write to."""
        raise NotImplementedError

    @property
    def size(self) -> int:
        """The samples in an epoch: of one shard with `reader_name`, or as given; -1 if unknown."""
        return self._size

    @property
    def _size(self) -> int:
        """The same as `size`. DALI programs read it, as they do `_pipes` and `_num_gpus`."""
        epochs = self._stepper.epochs
        return -1 if epochs is None else epochs.size(self._stepper.epoch)

    def __len__(self) -> int:
        """The batches in an epoch; 0 if unknown."""
        epochs = self._stepper.epochs
        return 0 if epochs is None else epochs.length(self._stepper.epoch)

    def __iter__(self) -> Self:
        """Begins the next epoch if this one is over, and otherwise carries on with it."""
        if self._stepper.step > 0 and self._stepper.is_epoch_over():
            self.reset()
        return self

    def __next__(self) -> Step:
        stepper = self._stepper
        if stepper.is_epoch_over():
            if self._resets_itself:
                self.reset()
            raise StopIteration
        epochs = stepper.epochs
        sizes = [None] if epochs is None else epochs.batch_sizes(stepper.epoch, stepper.step)
        return self._hand_over(list(map(self._named_arrays, stepper.take(), sizes, self._handles)))

    def next(self) -> Step:
        """The next batch."""
        return self.__next__()

    def reset(self) -> None:
        """Begins the next epoch, giving up what is left of this one if it has begun."""
        if self._stepper.is_epoch_over():
            self._stepper.begin_next_epoch()
        elif self._stepper.step > 0:
            self._stepper.abandon_epoch()

    def checkpoints(self) -> list[bytes]:
        """The state that follows the last batch returned, as a `checkpoint` for each pipeline."""
        return self._stepper.checkpoints()

    def _prepare_first_batch(self) -> None:
        epochs = self._stepper.epochs
        if epochs is not None and epochs.steps(0) == 0:
            raise RuntimeError(f"an epoch has no whole batch to hand out: it is {epochs}")
        self._stepper.prefetch()
        if self._stepper.step == 0 and any(pipeline.empty() for pipeline in self._pipes):
            raise RuntimeError(
                "an external source has no data for the first batch; if that comes later, pass "
                "`prepare_first_batch=False`"
            )

    def _named_arrays(
        self, outputs: list[Stored], size: int | None, handle: Handle
    ) -> dict[str, Exported]:
        if size is not None and handle.taken and (selection := handle.taken.selection):
            size = int((selection.slots < size).sum())  # bad samples may have been dropped
        arrays = {}
        for name, batch in zip(self.output_map, outputs, strict=True):
            if size is not None and len(batch) < size:
                raise RuntimeError(
                    f"a batch has {len(batch)} samples where {size} are due; for batches that "
                    "vary in size, give neither `size` nor `reader_name`"
                )
            try:
                arrays[name] = self._export(name, batch, size)
            except ValueError as error:
                raise RuntimeError(f"output {name!r} cannot be one tensor: {error}") from None
        return arrays


def _handles(given: list[Pipeline]) -> list[Handle]:
    found = [handle_of(item, "each of `pipelines`") for item in given]
    if not found:
        raise ValueError("`pipelines` is empty")
    if len(set(map(id, given))) < len(found):
        raise ValueError("`pipelines` has the same pipeline twice")
    _require_equal("batch size", [pipeline.max_batch_size for pipeline in given])
    return found


def _output_names(output_map: Sequence[str], pipelines: list[Pipeline]) -> list[str]:
    if isinstance(output_map, str):
        raise TypeError(f"`output_map` must be a list of names, such as [{output_map!r}]")
    names = list(output_map)
    if len(set(names)) < len(names):
        raise ValueError(f"the names in `output_map` must differ, got {names}")
    for pipeline in pipelines:
        if (count := pipeline.num_outputs) != len(names):
            raise ValueError(
                f"the pipeline has {count} outputs, but the names for them are {names}"
            )
        check_output_map(names, pipeline.output_names())
    return names


def _epochs(
    pipelines: list[Pipeline],
    size: float | None,
    reader_name: str | None,
    is_padded: bool,
    policy: LastBatchPolicy,
) -> Epochs | None:
    if isinstance(size, str):
        raise TypeError(f"`size` must be a number, got {size!r}; name a reader with `reader_name=`")
    samples = -1 if size is None else int(size)
    if reader_name is not None:
        if samples >= 0 or is_padded:
            name = "size" if samples >= 0 else "last_batch_padded"
            raise ValueError(f"`{name}` cannot be given with `reader_name`; the reader decides it")
        return _shard_epochs(pipelines, reader_name, policy)
    if samples == 0:
        raise ValueError(f"`size` must be at least 1, or -1 if it is unknown; got {size}")
    if samples > 0:
        batch_size = pipelines[0].max_batch_size
        return SizedEpochs(policy, batch_size, bool(is_padded), samples, len(pipelines))
    if len(pipelines) > 1:
        raise ValueError("several pipelines need `reader_name` or `size`")
    return None


def _shard_epochs(pipelines: list[Pipeline], name: str, policy: LastBatchPolicy) -> Epochs:
    readers = [pipeline.reader_meta(name) for pipeline in pipelines]
    for fact in ("epoch_size", "number_of_shards", "pad_last_batch", "stick_to_shard"):
        _require_equal(f"{fact} in the reader {name!r}", [reader[fact] for reader in readers])
    return ShardEpochs(
        policy,
        pipelines[0].max_batch_size,
        is_padded=bool(readers[0]["pad_last_batch"]),
        records=readers[0]["epoch_size"],
        shards=readers[0]["number_of_shards"],
        first_shards=tuple(reader["shard_id"] for reader in readers),
        rotates=not readers[0]["stick_to_shard"],
    )


def _require_equal(what: str, values: list[int]) -> None:
    if len(set(values)) > 1:
        raise ValueError(f"all pipelines must have the same {what}, got {values}")
