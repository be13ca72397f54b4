"""The loader, for those who come from PyTorch's DataLoader."""

import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, cast

from stoker._core import argtypes
from stoker._core.batch import Stored
from stoker._loading import hugging_face, ranks
from stoker._loading.export import Collation
from stoker._loading.scheduler import Scheduler
from stoker._stream.cursor import Cursor, Position, Step, StepReading
from stoker._stream.ranks import RankSchedule
from stoker._stream.state import LoaderState, opened, sealed
from stoker.pipeline import Pipeline, _preview
from stoker.pipeline._outputs import check_output_map, text_errors
from stoker.pipeline._pipeline import graph_of, handle_of, preview_of
from stoker.profiling import Stats

_LAST_BATCH = argtypes.one_of("partial", "pad", "drop")


class Loader:
    """Goes through a pipeline's data an epoch at a time. Each `for` starts the next epoch.

    Over all ranks, an epoch has every sample once, and every rank takes `len(loader)` steps. The
    loader takes the pipeline over. Without a reader, an epoch lasts until an external source ends
    it, there is no length or sharding, and a state resumes only between epochs.

    An output that is text comes as a list of `str`, unless it is in `ragged`.

    Parameters
    ----------
    pipeline
        Its readers' `shard_id` and `num_shards`, if given, are the default `rank` and `world_size`.
    output_map
        A name for each output; by default the keys, if the pipeline returns a dict. With names, a
        step is a dict. Otherwise it is a tuple, or the only output.
    framework
        "numpy", "torch", "jax", "tensorflow", "paddle" or "cupy"; or a function that is given
        each array, which offers DLPack.
    shuffle
        Whether each epoch has a new order. By default, whether the reader shuffles.
    seed
        Of the orders, and the same on all ranks. It also seeds a pipeline that has no seed. By
        default the reader's or the pipeline's, if the job finds that all ranks share it; else 0.
    batch_sampler
        Says which samples make up each batch, which may be smaller than the pipeline's: a
        `samplers.Buckets`, one of PyTorch's batch samplers, or a function of the epoch that gives
        lists of records. It gives the batches of all ranks together.
    rank, world_size
        Among the processes that get different samples. By default, from torch.distributed or JAX
        if one is initialised, now or later. All ranks of such a job must start their first epoch
        together, since they check that their data and settings agree.
    last_batch
        "partial" shares the last samples evenly among the ranks. "pad" fills the batch with
        samples that are not "valid". "drop" leaves out what does not fill all ranks' batches.
    ragged
        For outputs whose samples differ in shape, by name or number: "list"; "pad", or a number to
        pad with instead of zero; or "concat", which joins them along their first axis.
    extras
        Added to each step: "valid", false for padding and for replaced samples; "index", each
        sample's record; "source", its file, as a string; "shapes", those of the `ragged` outputs.
    reader_name
        The reader whose records are an epoch; by default, the first. Readers with as many records
        and the same shuffling and seed stay paired with it. Others run on from epoch to epoch.
    """

    prefetch_factor = None  # as `collate_fn`, for Accelerate; the pipeline does the prefetching

    def __init__(
        self,
        pipeline: Pipeline,
        output_map: Sequence[str] | None = None,
        *,
        framework: str | Callable[[Any], Any] = "numpy",
        shuffle: bool | None = None,
        seed: int | None = None,
        batch_sampler: Any = None,
        rank: int | None = None,
        world_size: int | None = None,
        last_batch: str = "partial",
        ragged: Mapping[str | int, str | float] | None = None,
        extras: Sequence[str] = (),
        reader_name: str | None = None,
    ) -> None:
        self._handle = handle_of(pipeline)
        if pipeline.is_restored_from_checkpoint:
            raise ValueError("a loader resumes by `load_state_dict`, not the pipeline's checkpoint")
        handle, reader = self._handle, self._handle.program.reader(reader_name)
        self.pipeline, self.batch_size = pipeline, pipeline.max_batch_size
        self.batch_sampler = batch_sampler
        names = pipeline.output_names() if output_map is None else output_map
        texts = [text_errors(node) for node, _ in handle.program.outputs]
        self._collation = Collation(texts, names, framework, ragged, extras)
        check_output_map(names or (), pipeline.output_names())
        self._has_begun = False  # then a `for` starts the following epoch
        self._is_epoch_chosen = False
        self._following: int | None = None  # an epoch that was chosen during a loop
        seed = None if seed is None else argtypes.INT.checked("seed", seed)
        if seed is not None and pipeline.seed is None:
            handle.reseed(seed)
        self._is_seeded = seed is not None or pipeline.seed is not None
        self._scheduler: Scheduler | None = None
        given = shuffle, rank, world_size, batch_sampler
        if reader is not None:
            last_batch, job = _LAST_BATCH.checked("last_batch", last_batch), _job(rank, world_size)
            self._scheduler = Scheduler(
                handle, reader, shuffle, seed, batch_sampler, last_batch, job
            )
        elif any(it is not None for it in given) or "index" in extras or last_batch != "partial":
            raise ValueError("without a reader, nothing can be shuffled, sharded or indexed")
        self._cursor = Cursor(
            self._scheduler.schedule(0) if self._scheduler else handle.cursor.schedule
        )

    def __len__(self) -> int:
        """Returns the steps in a whole epoch: the one that is under way, or else the next."""
        schedule, epoch = self._current_epoch()
        return schedule.steps(epoch)

    def _current_epoch(self) -> tuple[RankSchedule, int]:
        scheduler, schedule = self._scheduler, self._cursor.schedule
        if scheduler is None or not isinstance(schedule, RankSchedule):
            raise TypeError("a loader whose pipeline has no reader has no length")
        if self._cursor.loop and self._cursor.loop():
            return schedule, self.epoch
        epoch, job = self.epoch + self._moves_on(), scheduler.find_job()
        if scheduler.is_live or job[:2] != (schedule.rank, schedule.ranks):
            schedule = scheduler.schedule(epoch, job, is_fresh=True)
        return schedule, epoch

    @property
    def dataset(self) -> hugging_face.EpochSamples:
        """An object whose length is the samples in an epoch, over all ranks."""
        return hugging_face.EpochSamples(lambda: RankSchedule.length(*self._current_epoch()))

    @property
    def epoch(self) -> int:
        """The epoch that is under way or, before its first step, comes next."""
        return self._cursor.position.epoch

    @property
    def sampler(self) -> Any:
        """An object with the loader's `set_epoch`, for programs that call it on the sampler."""
        if hugging_face.is_loaded():
            return hugging_face.steps_of(self, partial(_Loop, self))
        return self

    @staticmethod
    def collate_fn(steps: Sequence[Any]) -> Any:
        """Returns the only item, in the DataLoader that Accelerate makes to resume the loader."""
        [step] = steps
        return step

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch for the next `for`.

        A state just loaded resumes if that is its epoch.
        """
        epoch = argtypes.at_least(0).checked("epoch", epoch)
        if not self._scheduler and self._has_begun and not self._has_source_ended():
            # Lightning takes a step from a loader without a length before it names the epoch.
            self._following = epoch
            return
        is_resumed = not self._has_begun and epoch == self.epoch
        self._move(self._cursor.position if is_resumed else Position(epoch))
        self._has_begun, self._is_epoch_chosen = False, True

    def __iter__(self) -> Iterator[Any]:
        """Returns an iterator over an epoch. It begins at the first step, so one unused is free."""
        return _Loop(self)

    def _repr_html_(self) -> str:
        return _preview.shown(f"Loader, batch_size={self.batch_size}", self._next_as_html)

    def _next_as_html(self) -> str | None:
        if self._scheduler is None:
            return preview_of(self.pipeline, None, self._collation.names)
        if _preview.calls_users_code(graph_of(self.pipeline)) or _preview.is_users(
            self.batch_sampler
        ):
            return None
        (schedule, epoch), at = self._current_epoch(), self._cursor.position
        cursor = Cursor(schedule, schedule.position(epoch, at.index if epoch == at.epoch else 0))
        return preview_of(self.pipeline, cursor, self._collation.names)

    def stats(self, reset: bool = False) -> Stats:
        """Returns the pipeline's profile: where time has gone, and whether it holds the loop up."""
        return self.pipeline.stats(reset)

    def state_dict(self) -> dict[str, Any]:
        """Returns the position after the last step, as plain data.

        The state of any one rank serves all ranks of a resumed job.
        """
        schedule, (epoch, _, done, _) = self._cursor.schedule, self._cursor.position
        if self._scheduler is not None and isinstance(schedule, RankSchedule):
            return sealed(self._scheduler.state(schedule, epoch, done))
        epoch, done = (epoch + 1, 0) if self._has_source_ended() else (epoch, done)
        return sealed(LoaderState(self._handle.program.seed, epoch, done))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next `for` resume from a state, with any batch size and number of ranks."""
        saved = opened(LoaderState, state)
        self._move(self._cursor.position)
        if self._scheduler is not None:
            self._cursor = self._scheduler.resume(saved)
        elif saved.lead is not None:
            raise RuntimeError("the state is that of a pipeline with a reader")
        elif saved.done:
            raise RuntimeError("a loader whose pipeline has no reader cannot resume mid-epoch")
        else:
            self._move(Position(saved.epoch))
        self._handle.reseed(saved.seed)
        self._has_begun = self._is_epoch_chosen = False
        self._is_seeded = True

    def _has_source_ended(self) -> bool:
        return self._has_begun and self._cursor.loop is None and self._handle.is_exhausted

    def _move(self, position: Position) -> None:
        """Takes a new cursor, which ends any loop that is under way."""
        self._cursor.loop = None
        self._cursor = Cursor(self._cursor.schedule, position)

    def _moves_on(self) -> bool:
        """Whether the next `for` goes on to another epoch."""
        is_over = self._cursor.schedule.is_at_end(self._cursor.position)
        return self._has_begun or (is_over and not self._is_epoch_chosen)

    def _settle_seed(self, call: hugging_face.TrainerCall | None, skipped: int) -> None:
        """Sees to it that a run can be resumed by its step's number, as Accelerate does."""
        if not self._is_seeded and call is not None:
            self._cursor.loop = None
            self._handle.reseed(call.seed)
            if self._scheduler is not None:
                self._scheduler.job = None  # so that the ranks settle their order again
            self._is_seeded = True
        if skipped and not self._is_seeded:
            raise RuntimeError(
                "a loader without a `seed` cannot skip the steps of an earlier run, whose order "
                "was left to chance; give it one in both runs, or use `load_state_dict`"
            )

    def _begin_epoch(self, skipped: int = 0) -> Cursor:
        schedule, (epoch, _, done, _) = self._cursor.schedule, self._cursor.position
        if self._moves_on():
            epoch, done = epoch + 1 if self._following is None else self._following, 0
        self._cursor.loop = None
        if self._scheduler is not None and isinstance(schedule, RankSchedule):
            schedule = self._scheduler.for_epoch(schedule, epoch, done)
            cursor = Cursor(schedule, schedule.position(epoch, 0 if skipped else done))
            if skipped:
                self._handle.program.check_sources_can_skip("resume in mid-epoch")
            for _ in range(min(skipped, schedule.steps(epoch))):
                cursor.position = schedule.step(cursor.position).following
        elif skipped:
            raise RuntimeError("a loader whose pipeline has no reader cannot resume mid-epoch")
        else:
            cursor = self._handle.begin_epoch(epoch)
        self._handle.seek(cursor, is_lent=True)
        self._cursor, self._following = cursor, None
        self._has_begun, self._is_epoch_chosen = True, False
        return cursor

    def _collated(self, batches: list[Stored]) -> Any:
        step, extras, records = cast(Step, self._handle.taken), self._collation.extras, None
        if "index" in extras and isinstance(step.schedule, RankSchedule):
            records = StepReading(step, step.schedule.lead).records
        return self._collation.collate(batches, step.validity() if extras else None, records)


class _Loop:
    """One epoch's iterator. Unlike a generator, it carries on after a batch has failed."""

    def __init__(self, loader: Loader, skipped: int = 0) -> None:
        self._loader, self._skipped, self._is_over = loader, skipped, False
        self._accelerate: hugging_face.LoopState | None = None
        self._cursor: Cursor | None = None

    def __iter__(self) -> "_Loop":
        return self

    def __next__(self) -> Any:
        loader, handle = self._loader, self._loader._handle
        if self._is_over:
            raise StopIteration
        if (cursor := self._cursor) is None:
            call = hugging_face.trainer_call()
            loader._settle_seed(call, self._skipped)
            cursor = self._cursor = loader._begin_epoch(self._skipped)
            cursor.loop = weakref.ref(self)
            if hugging_face.is_loaded():
                self._accelerate = hugging_face.LoopState(call)
        if cursor.schedule.is_at_end(cursor.position):
            self.close()
            raise StopIteration
        if cursor is not loader._cursor:
            raise RuntimeError("the loader has moved on since this loop over it began")
        try:
            return handle.take(self._converted, cursor)
        except StopIteration:
            self.close()
            if loader._scheduler:
                raise RuntimeError("an external source ended before the reader's epoch") from None
            raise

    def _converted(self, batches: list[Stored]) -> Any:
        if self._accelerate is not None:
            step = cast(Step, self._loader._handle.taken)
            self._accelerate.note(step.validity(), step.schedule.is_at_end(step.following))
        return self._loader._collated(batches)

    def __del__(self) -> None:
        if self._accelerate is not None:
            self._accelerate.close()

    def close(self) -> None:
        """Ends the loop, so that the pipeline can be used in other ways."""
        self._is_over = True
        if self._accelerate is not None:
            self._accelerate.close()
        if self._cursor is not None:
            self._cursor.loop = None


def _job(rank: int | None, world_size: int | None) -> ranks.ProcessGroup | None:
    if rank is None and world_size is None:
        return None
    if rank is None or world_size is None or not 0 <= rank < world_size:
        raise ValueError(f"`rank` must be below `world_size`, got {rank} and {world_size}")
    return ranks.ProcessGroup(rank, world_size)
