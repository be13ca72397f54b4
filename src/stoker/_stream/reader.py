"""The base of all readers: sharding, shuffling and padding over an index of records."""

import copy
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np

from stoker._core import argtypes
from stoker._core.arrays import Array, divide_up
from stoker._core.batch import Value
from stoker._core.errors import Origin, PipelineError
from stoker._core.operator import Seeded
from stoker._core.schema import no_effect, option
from stoker._io.class_numbers import Claims, Numbering
from stoker._stream.cursor import Reading
from stoker._stream.migrations import first_order
from stoker._stream.order import RecordOrder, Sampling, SavedOrder, Shuffle, check_undivided, paired
from stoker._stream.samplers import SAMPLER, Sampler
from stoker._util.lazy import lazy
from stoker._util.redaction import digests_as_written


class Index(Protocol):
    """The records of a data set, in their stored order.

    It may also have `labels`, `durations` and `aspect_ratios`, for samplers; `is_remote`;
    `groups`, if records are read together; and `contents()`, a digest of values that `digest`
    leaves out.
    """

    def __len__(self) -> int: ...

    def digest(self) -> str:
        """Returns a digest of the records that does not depend on where they are kept."""


IndexT = TypeVar("IndexT", bound=Index)


@dataclass
class _Listing(Generic[IndexT]):
    index: IndexT
    sampler: Sampler | None
    contents: str | None = None

    @lazy
    def sampling(self) -> Sampling | None:
        index, sampler = self.index, self.sampler
        labels = partial(getattr, index, "labels", None)
        return None if sampler is None else sampler._bound(len(index), labels)

    @lazy
    def identity(self) -> str:
        return f"{len(self.index)} records ({self.index.digest()})"


class ReaderOperator(Generic[IndexT], Seeded):
    """The base of readers. A subclass supplies `list_records` and `read`."""

    devices: ClassVar[tuple[str, ...]] = ("cpu",)

    num_shards = option(argtypes.at_least(1), 1, "Divide the data set into this many equal parts.")
    shard_id = option(argtypes.at_least(0), 0, "The part to read in the first epoch.")
    stick_to_shard = option(
        argtypes.BOOL, False, "Read the same part in every epoch, instead of moving on to the next."
    )
    pad_last_batch = option(
        argtypes.BOOL,
        False,
        "Repeat each epoch's last sample until all shards have the same number of whole batches. "
        "Otherwise a batch runs on into the next epoch.",
    )
    random_shuffle = option(
        argtypes.BOOL,
        False,
        "Read the shard in a new order in each epoch. The order depends on `seed`; which records "
        "are in the shard does not.",
    )
    initial_fill = option(
        argtypes.INT,
        1024,
        "With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no "
        "difference, since the whole shard is shuffled.",
    )
    shuffle_after_epoch = option(
        argtypes.BOOL,
        False,
        "Shuffle the whole data set for each epoch, alike on all ranks, and then take the shard.",
    )
    shuffle_after_epoch_seed = option(
        argtypes.INT,
        None,
        "Varies the orders of `shuffle_after_epoch`. Give all ranks the same one.",
    )
    shuffle_block = option(
        argtypes.at_least(1),
        None,
        "Shuffle runs of this many neighbouring records as one. By default each record is shuffled "
        "by itself, in an order that lets row groups and remote files be read in large pieces.",
    )
    sampler = option(
        SAMPLER,
        None,
        "Gives each epoch's records for all shards, instead of shuffling: one of "
        "`stoker.samplers`, one of PyTorch's, a list, or a function of the epoch. It must be "
        "alike on all ranks.",
    )
    lazy_init = option(
        argtypes.BOOL, False, "List the records when they are first needed, instead of in `build`."
    )

    dont_use_mmap = no_effect(argtypes.BOOL, False, "Files are never mapped into memory.")
    prefetch_queue_depth = no_effect(argtypes.INT, 1, "The pipeline's own depth covers reading.")
    read_ahead = no_effect(argtypes.BOOL, False)
    skip_cached_images = no_effect(argtypes.BOOL, False, "There is no cache of decoded images.")
    tensor_init_bytes = no_effect(argtypes.INT, 1 << 20)

    is_in_mix = False  # then the mix has the last word on its labels
    is_of_version_1 = False  # of serialised pipelines, whose arguments nobody can change
    keeps_first_order = False  # as in that version, for rows and URLs
    origin: Origin
    reading: Reading

    def __init__(self, values: Mapping[str, Any], given: frozenset[str], input_count: int) -> None:
        super().__init__(values, given, input_count)
        self.has_own_seed = self.seed >= 0
        self.is_seeded = self.has_own_seed  # or, once it is in a pipeline, by that one's seed

    @property
    def is_remote(self) -> bool:
        """Whether planning a batch waits for the network."""
        return getattr(self.records(), "is_remote", False)

    @property
    def notices_changes(self) -> bool:
        """Whether a batch that is planned an epoch early fails if its files change meanwhile.

        It does if they are read by `ReadFiles`, which can be watched, or checked in another way.
        """
        return False

    def list_records(self) -> IndexT:
        raise NotImplementedError

    def read(self, index: IndexT, records: Array) -> Value | tuple[Value, ...]:
        """Returns the outputs for a batch of those records."""
        raise NotImplementedError

    def numberings(self, index: IndexT) -> list[Numbering]:
        """Returns the classes that the labels stand for, in each output that has any."""
        return []

    def sampler_for(self, index: IndexT) -> Sampler | None:
        """Returns the sampler that replaces shuffling, if there is one."""
        return self.sampler

    def relisted(self, index: IndexT) -> IndexT:
        """Returns the records as they are now, if the program can change them."""
        return index

    def upcoming(self, count: int) -> Array:
        """Returns the records that follow this batch, so that `read` can fetch them ahead."""
        batches, readings = [np.empty(0, np.int64)], self.reading.upcoming()
        while count > 0 and (reading := next(readings, None)):
            batches.append(reading.records[:count])
            count -= len(batches[-1])
        return np.concatenate(batches)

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
        # A container, so that the copies of this operator that plan batches all share it.
        self._listings: list[_Listing[IndexT]] = []
        self._claims = Claims.current()
        self.is_live = self.is_live or self.sampler is not None
        if not self.lazy_init:
            self.order()

    def at(self, reading: Reading) -> Self:
        """Returns a copy that is ready to plan that batch."""
        reader = copy.copy(self)
        reader.reading = reading
        return reader

    def plan(self) -> Value | tuple[Value, ...]:
        return self.read(self.records(), self.reading.records)

    def records(self) -> IndexT:
        return self._listing().index

    def _listing(self, is_fresh: bool = False) -> _Listing[IndexT]:
        if not self._listings:
            index = self.list_records()
            for numbering in () if self.is_in_mix else self.numberings(index):
                self._claims.add(numbering)
            self._listings.append(_Listing(index, self.sampler_for(index)))
        listing = self._listings[0]  # if two threads got here at once, both use the first
        if is_fresh and self.is_live:
            index = self.relisted(listing.index)
            listing = _Listing(index, self.sampler_for(index))
            if len(index) == len(self.records()):
                listing.identity = self.identity()
        return listing

    def relist(self) -> None:
        """Applies the program's changes to its data set or sampler. Nothing may be running."""
        if self._listings:
            self._listings[0] = self._listing(is_fresh=True)

    def refresh(self) -> None:
        """Relists the records, and renews any copies of the data set that workers hold."""
        self.relist()

    def has_been_resized(self) -> bool:
        return self.is_live and len(self.relisted(self.records())) != len(self.records())

    def identity(self) -> str:
        """Returns the count and digest of its records, wherever the data set is kept."""
        return self._listing().identity

    def contents(self) -> str:
        """Returns a digest of what `identity` leaves out, since it costs more to find."""
        listing = self._listing()
        if listing.contents is None:
            names = [numbering.names for numbering in self.numberings(listing.index)]
            values = listing.index.contents() if hasattr(listing.index, "contents") else ""
            listing.contents = hashlib.sha256(ascii((names, values)).encode()).hexdigest()[:16]
        return listing.contents

    def bucket_keys(self, name: str) -> Array:
        if (keys := getattr(self.records(), f"{name}s", None)) is None:
            raise ValueError(f"{self.name} does not know each {name}; give the values as `key`")
        return keys

    @property
    def job_seed(self) -> int | None:
        """The seed of an order that all ranks share, if the user has given one."""
        own = None if self.sampler is None else self.sampler.seed
        return self.shuffle_after_epoch_seed if own is None else own

    def order(self, is_fresh: bool = False) -> RecordOrder:
        """Returns the order that its arguments ask for; if fresh, for its data as that is now."""
        listing = self._listing(is_fresh)
        records, sampling = len(listing.index), listing.sampling
        if (length := sampling.length if sampling else records) < self.num_shards:
            raise ValueError(
                f"`num_shards` is {self.num_shards}, but there are only {length} records"
            )
        shuffle, seed, is_seed_open = Shuffle.NONE, self.seed, not self.has_own_seed
        if sampling is not None:
            check_undivided(sampling.replicas, self.num_shards)
            # Shards may have different seeds, but must divide one and the same epoch.
            seed = seed if self.is_seeded and self.num_shards == 1 else 0
            seed, is_seed_open = (seed, True) if self.job_seed is None else (self.job_seed, False)
        elif self.shuffle_after_epoch:
            shuffle, seed, is_seed_open = Shuffle.ACROSS_SHARDS, self.job_seed or 0, False
        elif self.random_shuffle:
            shuffle = Shuffle.ONCE if self.initial_fill == 1 else Shuffle.WITHIN_SHARD
        choices = {"seed": is_seed_open, "block": not self.shuffle_block}
        choices["shuffle"] = self.random_shuffle and "random_shuffle" not in self.given
        order = RecordOrder(
            records,
            self.num_shards,
            self.shard_id,
            rotates=not (self.stick_to_shard or self.shuffle_after_epoch or sampling),
            pad_to=self._batch_size if self.pad_last_batch else None,
            shuffle=shuffle,
            seed=seed,
            block=self.shuffle_block or 1,
            own_groups=getattr(listing.index, "groups", None),
            sampling=sampling,
            open_choices=frozenset(name for name, is_open in choices.items() if is_open),
        )
        return first_order(order) if self.keeps_first_order else order

    def metadata(self) -> dict[str, Any]:
        order = self.order()
        padded = divide_up(order.length, self.num_shards) * self.num_shards
        return {
            "epoch_size": order.length,
            "epoch_size_padded": padded if self.pad_last_batch else order.length,
            "number_of_shards": self.num_shards,
            "shard_id": self.shard_id,
            "pad_last_batch": int(self.pad_last_batch),
            "stick_to_shard": int(not order.rotates),
        }

    def names_of_classes(self) -> list[str] | None:
        return next((list(each.names) for each in self.numberings(self.records())), None)

    def saved(self, order: RecordOrder) -> SavedOrder:
        facts = str(order), order.seed, order.shuffle.value, order.block
        return SavedOrder(self.identity(), self.contents(), *facts)

    def check_fits(self, saved: SavedOrder, order: RecordOrder) -> None:
        """Raises RuntimeError unless the saved run had these records, in this order."""
        data, contents = self.identity(), None if saved.contents is None else self.contents()
        if saved.contents is None and saved.data != data:  # version 1 kept the signatures of URLs
            with digests_as_written():
                data = _Listing(self.records(), None).identity
        for what, was, now in (
            ("data set", saved.data, data),
            ("digest of its values", saved.contents, contents),
            ("order", saved.order, str(order)),
        ):
            if was != now:
                raise RuntimeError(
                    f"the saved state does not fit {self.origin}: the {what} was {was}, and is "
                    f"now {now}"
                )


def orders_of(readers: Sequence[ReaderOperator[Any]], is_fresh: bool = False) -> list[RecordOrder]:
    orders = []
    for reader in readers:
        try:
            orders.append(reader.order(is_fresh))
        except Exception as error:
            raise error if isinstance(error, PipelineError) else reader.origin.failure(error)  # noqa: B904
    sampled = {order.records for order in orders if order.sampling}
    for reader, order in zip(readers, orders, strict=True):
        if order.records in sampled and not (order.sampling or reader.has_own_seed):
            complaint = (
                "another reader of as many records has a sampler, so the two would not be paired; "
                "give both the same `sampler` or, if they are unrelated, give this one a `seed`"
            )
            raise reader.origin.failure(ValueError(complaint))
    return paired(orders)


def refuse_unpaired(readers: Sequence[ReaderOperator[Any]], orders: Sequence[RecordOrder]) -> None:
    """Refuses readers of one length in two orders, unless a sampler or their seeds ask for that."""
    plain = [
        (reader, order)
        for reader, order in zip(readers, orders, strict=True)
        if not (order.sampling or reader.is_of_version_1)
    ]
    for (first, its_order), (second, order) in combinations(plain, 2):
        is_seeded_apart = first.has_own_seed and second.has_own_seed and first.seed != second.seed
        is_seeded_apart |= first.job_seed != second.job_seed and order.shuffle is its_order.shuffle
        is_as_long = order.records == its_order.records > 1
        if is_as_long and str(order) != str(its_order) and not is_seeded_apart:
            complaint = (
                f"it has as many records as {first.origin}, but would not be paired with it: this "
                f"one is {order}, and that one is {its_order}. Give both the same arguments for "
                "shuffling, shards and padding or, if they are unrelated, each a different `seed`"
            )
            raise second.origin.failure(ValueError(complaint))


def refuse_near_misses(
    readers: Sequence[ReaderOperator[Any]], orders: Sequence[RecordOrder], records: int
) -> None:
    """Refuses a reader within a hundredth of the leading one's length, as if it had lost rows."""
    for reader, order in zip(readers, orders, strict=True):
        if 0 < 100 * abs(order.records - records) <= records and not reader.has_own_seed:
            complaint = (
                f"it has {order.records:,} records and the leading reader {records:,}, so the two "
                "would not be paired; if they are unrelated, give this one a `seed`"
            )
            raise reader.origin.failure(ValueError(complaint))
