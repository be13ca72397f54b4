"""What all readers share: sharding, shuffling and padding over an index of records."""

from typing import Any, Generic, Protocol, TypeVar

from stoker._core import kinds
from stoker._core.batch import Array, Value
from stoker._core.operator import Reader
from stoker._core.schema import no_effect, option
from stoker._core.sharding import divide_up
from stoker._operators.readers.sampler import Sampler, Shuffle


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
    lazy_init = option(
        kinds.BOOL, False, "List the records when they are first needed, instead of in `build`."
    )

    dont_use_mmap = no_effect(kinds.BOOL, False, "Files are never mapped into memory.")
    prefetch_queue_depth = no_effect(kinds.INT, 1, "The pipeline's own depth covers reading.")
    read_ahead = no_effect(kinds.BOOL, False)
    skip_cached_images = no_effect(kinds.BOOL, False, "There is no cache of decoded images.")
    tensor_init_bytes = no_effect(kinds.INT, 1 << 20)

    def list_records(self) -> IndexT:
        raise NotImplementedError

    def read(self, index: IndexT, records: Array) -> Value | tuple[Value, ...]:
        """The outputs for a batch of those records."""
        raise NotImplementedError

    def validate(self) -> None:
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
        # A container, so that the copies of this operator that plan batches all share it.
        self._loaded: list[tuple[IndexT, Sampler]] = []
        if not self.lazy_init:
            self._load()

    def plan(self) -> Value | tuple[Value, ...]:
        index, sampler = self._load()
        return self.read(index, sampler.take(self.iteration.position.offset, self.iteration.size))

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

    def fingerprint(self) -> str:
        index, sampler = self._load()
        return f"{len(index)} records ({index.digest()}), {sampler}"

    def _load(self) -> tuple[IndexT, Sampler]:
        if not self._loaded:
            index = self.list_records()
            self._loaded.append((index, self._sampler(len(index))))
        return self._loaded[0]  # if two threads got here at once, both use the first listing

    def _sampler(self, records: int) -> Sampler:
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
            rotates=not (self.stick_to_shard or self.shuffle_after_epoch),
            pad_to=self._batch_size if self.pad_last_batch else None,
            shuffle=shuffle,
            seed=seed,
        )
