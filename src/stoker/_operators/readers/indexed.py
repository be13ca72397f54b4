"""What all readers share: sharding, shuffling and padding over an index of records."""

from dataclasses import replace
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.class_numbers import Claims, Numbering
from stoker._core.lineup import Stream
from stoker._core.operator import Reader
from stoker._core.schema import no_effect, option
from stoker._core.sharding import divide_up
from stoker._operators.readers.orders import ORDER, Order
from stoker._operators.readers.sampler import Sampler, Shuffle

_REMOTE_BLOCK = 8


class Index(Protocol):
    """The records of a data set, in their stored order."""

    def __len__(self) -> int: ...

    def digest(self) -> str:
        """Tells these records from others, wherever the data set is kept."""


IndexT = TypeVar("IndexT", bound=Index)


class IndexedReader(Generic[IndexT], Reader):
    """A reader has only to say how to list its records, and how to read some of them."""

    num_shards = option(kinds.at_least(1), 1, "Divide the data set into this many equal parts.")
    shard_id = option(kinds.at_least(0), 0, "The part to read in the first epoch.")
    stick_to_shard = option(
        kinds.BOOL, False, "Read the same part in every epoch, instead of moving on to the next."
    )
    pad_last_batch = option(
        kinds.BOOL,
        False,
        "Repeat each epoch's last sample until all shards have the same number of whole batches. "
        "Otherwise a batch runs on into the next epoch.",
    )
    random_shuffle = option(
        kinds.BOOL,
        False,
        "Read the shard in a new order in each epoch. The order depends on `seed`; which records "
        "are in the shard does not.",
    )
    initial_fill = option(
        kinds.INT,
        1024,
        "With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no "
        "difference, since the whole shard is shuffled.",
    )
    shuffle_after_epoch = option(
        kinds.BOOL,
        False,
        "Shuffle the whole data set for each epoch, alike on all ranks, and then take the shard.",
    )
    shuffle_after_epoch_seed = option(
        kinds.INT, None, "Varies the orders of `shuffle_after_epoch`. Give all ranks the same one."
    )
    shuffle_block = option(
        kinds.at_least(1),
        None,
        "Shuffle runs of this many neighbouring records as one. By default 1 or, if the pipeline "
        f"reads parts of remote files, {_REMOTE_BLOCK}, which makes for fewer and larger requests.",
    )
    sampler = option(
        ORDER,
        None,
        "Gives each epoch's records for all shards, instead of shuffling: one of "
        "`stoker.samplers`, one of PyTorch's, a list, or a function of the epoch. It must be "
        "alike on all ranks.",
    )
    lazy_init = option(
        kinds.BOOL, False, "List the records when they are first needed, instead of in `build`."
    )

    dont_use_mmap = no_effect(kinds.BOOL, False, "Files are never mapped into memory.")
    prefetch_queue_depth = no_effect(kinds.INT, 1, "The pipeline's own depth covers reading.")
    read_ahead = no_effect(kinds.BOOL, False)
    skip_cached_images = no_effect(kinds.BOOL, False, "There is no cache of decoded images.")
    tensor_init_bytes = no_effect(kinds.INT, 1 << 20)

    turns: int | None = None  # if copies of the pipeline share its batches in turn, their number
    is_in_mix = False  # then the mix has the last word on its labels

    def list_records(self) -> IndexT:
        raise NotImplementedError

    def read(self, index: IndexT, records: Array) -> Value | tuple[Value, ...]:
        """The outputs for a batch of those records."""
        raise NotImplementedError

    def numberings(self, index: IndexT) -> list[Numbering]:
        """The classes that the labels stand for, in each output that has any."""
        return []

    def order(self, index: IndexT) -> Order | None:
        """What takes the place of shuffling."""
        return self.sampler

    def upcoming(self, count: int) -> Array:
        """For `read`: the records that follow this batch, to be fetched ahead of time."""
        lineup, offset = self.iteration.lineup, self.iteration.position.offset
        stream, size = self._stream(), lineup.size if lineup else self.iteration.size
        if self.turns is None or count == 0:
            return stream.take(offset + size, count)
        starts = offset + self.turns * size * np.arange(1, divide_up(count, size) + 1)
        return np.concatenate([stream.take(start, size) for start in starts.tolist()])[:count]

    def validate(self) -> None:
        if self.sampler is not None and (self.random_shuffle or self.shuffle_after_epoch):
            raise ValueError("a `sampler` decides the order, so shuffling cannot be asked for")
        if self.shard_id >= self.num_shards:
            raise ValueError(
                f"`shard_id` must be less than `num_shards`, which is {self.num_shards}; "
                f"got {self.shard_id}"
            )
        for name in ("random_shuffle", "stick_to_shard"):
            if self.shuffle_after_epoch and getattr(self, name):
                raise ValueError(f"`shuffle_after_epoch` and `{name}` cannot both be set")
        if self.random_shuffle and self.initial_fill < 1:
            raise ValueError(f"`initial_fill` must be at least 1, got {self.initial_fill}")

    def prepare(self, max_batch_size: int) -> None:
        self._batch_size = max_batch_size
        # Containers, so that the copies of this operator that plan batches all share them.
        self._listed: list[IndexT] = []
        self._samplers: dict[int, Sampler] = {}
        self._claims = Claims.current()
        if not self.lazy_init:
            self._load()

    def plan(self) -> Value | tuple[Value, ...]:
        (index, sampler), iteration = self._load(), self.iteration
        offset = iteration.position.offset
        if iteration.lineup is None:
            return self.read(index, sampler.take(offset, iteration.size))
        return self.read(index, iteration.lineup.records(self._stream(), offset))

    def records(self) -> IndexT:
        if not self._listed:
            index = self.list_records()
            for numbering in () if self.is_in_mix else self.numberings(index):
                self._claims.add(numbering)
            self._listed.append(index)
        return self._listed[0]  # if two threads got here at once, both use the first listing

    def pairing_key(self) -> str:
        """Equal for readers that go through their records in step."""
        index, sampler = self._load()
        return f"{len(index)} records, {sampler}"

    def whole_order(self, shuffle: bool | None, seed: int | None) -> Sampler:
        """Epochs of all shards together. What is None stays as it is in this reader."""
        own = self._load()[1]
        if shuffle is not None and own.given is not None:
            raise ValueError("the reader's `sampler` decides the order; leave out `shuffle`")
        kind = own.shuffle if own.shuffle in (Shuffle.NONE, Shuffle.ONCE) else Shuffle.ACROSS_SHARDS
        if shuffle is not None:
            kind = Shuffle.ACROSS_SHARDS if shuffle else Shuffle.NONE
        seed = own.seed if seed is None else seed
        return replace(own, shards=1, first_shard=0, pad_to=None, shuffle=kind, seed=seed)

    def _stream(self) -> Stream:
        lineup, own = self.iteration.lineup, self._load()[1]
        return own if lineup is None else dict(lineup.streams).get(self.pairing_key(), own)

    def metadata(self) -> dict[str, Any]:
        _, sampler = self._load()
        padded = divide_up(sampler.records, self.num_shards) * self.num_shards
        return {
            "epoch_size": sampler.records,
            "epoch_size_padded": padded if self.pad_last_batch else sampler.records,
            "number_of_shards": self.num_shards,
            "shard_id": self.shard_id,
            "pad_last_batch": int(self.pad_last_batch),
            "stick_to_shard": int(not sampler.rotates),
        }

    def names_of_classes(self) -> list[str] | None:
        return next((list(each.names) for each in self.numberings(self.records())), None)

    def fingerprint(self) -> str:
        index, sampler = self._load()
        return f"{len(index)} records ({index.digest()}), {sampler}"

    def _load(self) -> tuple[IndexT, Sampler]:
        index = self.records()
        if self.seed not in self._samplers:
            self._samplers[self.seed] = self._sampler(index)
        return index, self._samplers[self.seed]

    def _sampler(self, index: IndexT) -> Sampler:
        records, given, given_as = len(index), None, ""
        if (order := self.order(index)) is not None:
            records, given, given_as = order._bound(records, getattr(index, "labels", None))
        is_remote = self.is_beside_remote or self.reads_remote_ranges
        if records < self.num_shards:
            raise ValueError(
                f"`num_shards` is {self.num_shards}, but there are only {records} records"
            )
        shuffle, seed = Shuffle.NONE, self.seed
        if self.shuffle_after_epoch:
            shuffle, seed = Shuffle.ACROSS_SHARDS, self.shuffle_after_epoch_seed or 0
        elif self.random_shuffle:
            shuffle = Shuffle.ONCE if self.initial_fill == 1 else Shuffle.WITHIN_SHARD
        return Sampler(
            records,
            self.num_shards,
            self.shard_id,
            rotates=not (self.stick_to_shard or self.shuffle_after_epoch or given),
            pad_to=self._batch_size if self.pad_last_batch else None,
            shuffle=shuffle,
            seed=seed,
            block=self.shuffle_block or (_REMOTE_BLOCK if is_remote else 1),
            groups=None if self.shuffle_block else getattr(index, "groups", None),
            given=given,
            given_as=given_as,
        )
