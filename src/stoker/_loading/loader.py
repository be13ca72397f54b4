"""The loader, for those who come from PyTorch's DataLoader."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.operator import Position
from stoker._engine.executor import Request
from stoker._formats.versions import require_version
from stoker._loading import ranks
from stoker._loading.checks import checked_pipeline
from stoker._loading.collation import Collation
from stoker._loading.route import Route
from stoker._operators.readers.groups import UNDEALT, Deal
from stoker._operators.readers.indexed import IndexedReader
from stoker.pipeline import Pipeline
from stoker.profiling import Stats

_FORMAT = "stoker-loader"
_VERSION = 1
_LAST_BATCH = kinds.one_of("partial", "pad", "drop")


class Loader:
    """Goes through a pipeline's data an epoch at a time. Each `for` starts the next epoch.

    Over all ranks, an epoch has every sample once, and every rank takes `len(loader)` steps. The
    loader takes the pipeline over. Without a reader, an epoch lasts until an external source ends
    it, there is no length or sharding, and a state resumes only between epochs.

    Parameters
    ----------
    pipeline
        Its readers' `shard_id` and `num_shards`, if given, are the default `rank` and `world_size`.
    output_map
        A name for each output; a step is then a dict. Otherwise it is a tuple, or the only output.
    framework
        "numpy", "torch", "jax", "tensorflow", "paddle" or "cupy"; or a function that is given
        each array, which offers DLPack.
    shuffle
        Whether each epoch has a new order. By default, whether the reader shuffles.
    seed
        Of the orders, and the same on all ranks. By default the reader's with one rank, else 0.
    rank, world_size
        By default, from torch.distributed or JAX if one is initialised, now or later. All ranks of
        such a job must start their first epoch together, since they check that their data and
        settings agree.
    last_batch
        "partial" shares the last samples evenly among the ranks. "pad" fills the batch with
        samples that are not "valid". "drop" leaves out what does not fill all ranks' batches.
    ragged
        For outputs whose samples differ in shape, by name or number: "list", or "pad", or a number
        to pad with instead of zero.
    extras
        Added to each step: "valid", false for padding and for replaced samples; "index", each
        sample's record; "source", its file, as a string; "shapes", those of the `ragged` outputs.
    reader_name
        The reader whose records are an epoch; by default, the first. Readers with as many records
        and the same sharding, shuffling and seed stay paired with it.
    """

    batch_sampler = None  # Lightning reads this of anything that has a `sampler`

    def __init__(
        self,
        pipeline: Pipeline,
        output_map: Sequence[str] | None = None,
        *,
        framework: str | Callable[[Any], Any] = "numpy",
        shuffle: bool | None = None,
        seed: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        last_batch: str = "partial",
        ragged: Mapping[str | int, str | float] | None = None,
        extras: Sequence[str] = (),
        reader_name: str | None = None,
    ) -> None:
        if checked_pipeline(pipeline)._restored is not None:
            raise ValueError("a loader resumes by `load_state_dict`, not the pipeline's checkpoint")
        self.pipeline, self.batch_size = pipeline, pipeline.max_batch_size
        self._collation = Collation(pipeline.num_outputs, output_map, framework, ragged, extras)
        self._epoch, self._done = 0, 0  # the samples of that epoch that all ranks have had
        self._has_begun = False  # then a `for` starts the epoch after it
        self._is_epoch_chosen = False
        self._loop = 0
        self._unchecked: ranks.Job | None = None
        self._route: Route | None = None
        self._may_join = rank is None  # a job that is initialised after this, as Lightning's is
        self._has_source_ended = False
        self._following: int | None = None  # an epoch that was chosen during a loop
        if (reader := pipeline._leading_reader(reader_name)) is None:
            given = shuffle, seed, rank, world_size, "index" in extras or None
            if any(value is not None for value in given) or last_batch != "partial":
                raise ValueError("without a reader, nothing can be shuffled, sharded or indexed")
            return
        assert isinstance(reader, IndexedReader)
        self._reader, self._shuffle, self._seed = reader, shuffle, seed
        self._loaded: dict[str, Any] = {}  # the fields of the order that a state has set
        self._last_batch = _LAST_BATCH.parse(last_batch)
        self._join(_job(reader, rank, world_size))

    def _join(self, job: ranks.Job) -> None:
        reader, seed = self._reader, self._seed
        seed = seed if seed is not None or job.ranks == 1 else reader.shuffle_after_epoch_seed or 0
        order, key = reader.whole_order(self._shuffle, seed), reader.pairing_key()
        order = replace(order, deal=Deal(job.ranks, self.batch_size), **self._loaded)
        route = Route(order, key, job.rank, job.ranks, self.batch_size, self._last_batch)
        if route.steps() == 0:
            raise ValueError(f"{order.records} samples fill no batch on each of {job.ranks} ranks")
        self._route, self._unchecked = route, job
        self._may_join &= job.gather is None

    def _current_route(self) -> Route | None:
        if self._may_join and self._route is not None:
            job = _job(self._reader, None, None)
            if job.gather is not None:
                self._join(job)
        return self._route

    def __len__(self) -> int:
        """The steps in a whole epoch."""
        if (route := self._current_route()) is None:
            raise TypeError("a loader whose pipeline has no reader has no length")
        return route.steps()

    @property
    def epoch(self) -> int:
        """The one that is under way or, before its first step, comes next."""
        return self._epoch

    @property
    def sampler(self) -> "Loader":
        """The loader itself, for programs that call `loader.sampler.set_epoch`."""
        return self

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch for the next `for`. That of a state just loaded carries on from it."""
        epoch = kinds.at_least(0).parse(epoch)
        if self._route is None and self._has_begun and not self._has_source_ended:
            # Lightning takes a step from a loader without a length before it names the epoch.
            self._following = epoch
            return
        if self._has_begun or epoch != self._epoch:
            self._epoch, self._done = epoch, 0
        self._has_begun, self._is_epoch_chosen, self._has_source_ended = False, True, False
        self._loop += 1

    def __iter__(self) -> Iterator[Any]:
        """Nothing happens before the first step, so an unused iterator costs no epoch."""
        route, engine = self._current_route(), self.pipeline._engine
        is_over = (
            route is not None and self._done > 0 and self._resumed(route).steps(self._epoch) < 1
        )
        if self._has_begun or (is_over and not self._is_epoch_chosen):
            following = self._epoch + 1 if self._following is None else self._following
            self._epoch, self._done = following, 0
        self._has_begun, self._is_epoch_chosen, self._following = True, False, None
        loop = self._loop = self._loop + 1
        epoch = self._epoch
        if route is None:
            self._done, self._has_source_ended = 0, False
            engine.begin_epoch(epoch)
        else:
            if (job := self._unchecked) is not None:
                ranks.check_agreement(job, self._settings(route))
                self._unchecked = None
            route = self._route = self._resumed(route)
            if route.steps(epoch):
                engine.follow(route, route.position(epoch))
        for step in itertools.count() if route is None else range(route.steps(epoch)):
            if loop != self._loop:
                raise RuntimeError("the loader has moved on since this loop over it began")
            self.pipeline.schedule_run()
            if route is None and engine.is_exhausted:
                self._has_source_ended = True
                return
            try:
                batches = self.pipeline._take()
            except StopIteration:
                raise RuntimeError("an external source ended before the reader's epoch") from None
            finally:
                if route is None:
                    self._done = engine.position.index
                elif engine.position != route.position(epoch, step):
                    self._done = route.done_before(epoch, step + 1)
            self.pipeline._run_ahead()
            yield self._collation.collate(batches, *self._facts(route, engine.taken))

    def stats(self, reset: bool = False) -> Stats:
        """The pipeline's: where its time has gone, and whether it holds the loop up."""
        return self.pipeline.stats(reset)

    def _resumed(self, route: Route) -> Route:
        resumed = (self._epoch, self._done) if self._done else (0, 0)
        return route if resumed == route.resumed else replace(route, resumed=resumed)

    def _facts(self, route: Route | None, taken: Request | None) -> tuple[Array, Array | None]:
        """Which samples are valid, and their records."""
        if not self._collation.extras:
            return np.empty(0, bool), None
        valid = self.pipeline.validity_mask()
        if route is None or taken is None or taken.lineup is None:
            return valid, None
        position, lineup = taken.position, taken.lineup
        valid &= lineup.slots < len(route.places(position.epoch, position.iteration))
        return valid, lineup.records(route, position.offset)

    def _settings(self, route: Route) -> dict[str, Any]:
        return {
            "the data": self._data(),
            "the order": str(route.order),
            "the batch size": self.batch_size,
            "`last_batch`": route.last_batch,
            "the epoch": self._epoch,
            "the samples done": self._done,
        }

    def _data(self) -> str:
        if self._route is None:
            return "from external sources"
        index = self._reader.records()
        return f"{len(index)} records ({index.digest()})"

    def state_dict(self) -> dict[str, Any]:
        """The place after the last step, as plain data. Any rank's serves all of a resumed job."""
        route, has_ended = self._current_route(), self._has_source_ended
        return {
            "format": _FORMAT,
            "version": _VERSION,
            "epoch": self._epoch + has_ended,
            "done": 0 if has_ended else self._done,
            "order_seed": 0 if route is None else route.order.seed,
            "pipeline_seed": self.pipeline._engine.program.seed,
            "data": self._data(),
            "order": "" if route is None else str(route.order),
            "deal": list(UNDEALT if route is None else route.order.deal_of(self._epoch)),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next `for` carry on from there, with any batch size and number of ranks."""
        route, engine = self._current_route(), self.pipeline._engine
        epoch, done, order_seed, pipeline_seed = _numbers(state)
        _require_unchanged(state, "data", self._data())
        if route is None:
            if done:
                raise RuntimeError("a loader whose pipeline has no reader cannot resume mid-epoch")
            engine.reseed(pipeline_seed, Position(epoch))
        else:
            loaded: dict[str, Any] = {"seed": order_seed}
            loaded["resumed_deal"] = epoch if done else -1, _deal(state)
            order = replace(route.order, **loaded)
            _require_unchanged(state, "order", str(order))
            if done > order.records:
                raise RuntimeError("the state is damaged: it has done more samples than there are")
            engine.reseed(pipeline_seed, route.position(epoch))
            self._route = replace(route, order=order, key=self._reader.pairing_key())
            self._loaded = loaded
        self._epoch, self._done, self._has_begun, self._is_epoch_chosen = epoch, done, False, False
        self._has_source_ended = False
        self._loop += 1


def _require_unchanged(state: Mapping[str, Any], name: str, now: str) -> None:
    if state.get(name) != now:
        raise RuntimeError(f"the state's {name} was {state.get(name)}, and is now {now}")


def _job(reader: IndexedReader[Any], rank: int | None, world_size: int | None) -> ranks.Job:
    if rank is None and world_size is None:
        job = ranks.current_job()
        is_told = "num_shards" in reader.given and job[:2] != (reader.shard_id, reader.num_shards)
        return ranks.Job(reader.shard_id, reader.num_shards) if is_told else job
    if rank is None or world_size is None or not 0 <= rank < world_size:
        raise ValueError(f"`rank` must be below `world_size`, got {rank} and {world_size}")
    job = ranks.current_job()
    return job if job[:2] == (rank, world_size) else ranks.Job(rank, world_size)


def _numbers(state: Mapping[str, Any]) -> list[int]:
    if isinstance(state, Mapping) and state.get("format") == _FORMAT:
        require_version("the state", state.get("version"), _VERSION)
        numbers = [state.get(key, -1) for key in ("epoch", "done", "order_seed", "pipeline_seed")]
        if (
            all(type(number) is int for number in numbers)
            and 0 <= min(numbers[:2]) <= max(numbers[:2]) < 1 << 40
        ):
            return numbers
    raise RuntimeError("the state is damaged, or is not that of a stoker Loader")


def _deal(state: Mapping[str, Any]) -> Deal:
    match state.get("deal", UNDEALT):
        case [int(ranks), int(run)] if 0 < ranks < 1 << 20 and 0 < run < 1 << 40:
            return Deal(ranks, run)
    raise RuntimeError("the state is damaged: its `deal` is not two counts")
