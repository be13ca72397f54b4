"""The two kinds of operator through which samples enter the stream."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from stoker._core.arrays import Array
from stoker._core.batch import Stored, Value
from stoker._core.errors import Origin, PipelineError
from stoker._core.operator import Operator, Seeded
from stoker._core.redaction import digests_as_written
from stoker._stream.cursor import Reading, Step
from stoker._stream.order import RecordOrder, SavedOrder, paired


class Reader(Seeded):
    """An index of records. A schedule says which of them make up each batch."""

    devices: ClassVar[tuple[str, ...]] = ("cpu",)

    origin: Origin
    reading: Reading

    def __init__(self, values: Mapping[str, Any], given: frozenset[str], input_count: int) -> None:
        super().__init__(values, given, input_count)
        self.has_own_seed = self.seed >= 0
        self.is_seeded = self.has_own_seed  # or, once it is in a pipeline, by that one's seed

    def at(self, reading: Reading) -> Self:
        """Returns a copy that is ready to plan that batch."""
        reader = copy.copy(self)
        reader.reading = reading
        return reader

    @property
    def shard(self) -> int:
        """The one that it begins with."""
        raise NotImplementedError

    @property
    def job_seed(self) -> int | None:
        """The seed of an order that all ranks share, if the user has given one."""
        raise NotImplementedError

    def order(self, is_fresh: bool = False) -> RecordOrder:
        """Returns the order that its arguments ask for; if fresh, for its data as that is now."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Takes up what the program has changed in its data set or sampler. Nothing may run."""
        raise NotImplementedError

    def has_been_resized(self) -> bool:
        raise NotImplementedError

    def identity(self, is_cached: bool = True) -> str:
        """Tells its records from others, wherever the data set is kept."""
        raise NotImplementedError

    def contents(self) -> str:
        """Returns a digest of what `identity` leaves out because it costs more to find."""
        raise NotImplementedError

    def bucket_keys(self, name: str) -> Array:
        """Returns each record's "duration" or "aspect_ratio"."""
        raise NotImplementedError

    def metadata(self) -> dict[str, Any]:
        """Returns what `Pipeline.reader_meta` reports."""
        raise NotImplementedError

    def names_of_classes(self) -> list[str] | None:
        """Returns them by label, if the data set has any."""
        return None

    def saved(self, order: RecordOrder) -> SavedOrder:
        facts = str(order), order.seed, order.shuffle.value, order.block
        return SavedOrder(self.identity(), self.contents(), *facts)

    def check_fits(self, saved: SavedOrder, order: RecordOrder) -> None:
        """Raises RuntimeError unless the saved run had these records, in this order."""
        data, contents = self.identity(), None if saved.contents is None else self.contents()
        if saved.contents is None and saved.data != data:  # version 1 kept the signatures of URLs
            with digests_as_written():
                data = self.identity(is_cached=False)
        for what, was, now in (
            ("data", saved.data, data),
            ("digest of its values", saved.contents, contents),
            ("order", saved.order, str(order)),
        ):
            if was != now:
                raise RuntimeError(
                    f"the saved state does not fit {self.origin}: the {what} was {was}, and is "
                    f"now {now}"
                )


def orders_of(readers: Sequence[Reader], is_fresh: bool = False) -> list[RecordOrder]:
    orders = []
    for reader in readers:
        try:
            orders.append(reader.order(is_fresh))
        except Exception as error:
            raise error if isinstance(error, PipelineError) else reader.origin.failure(error)  # noqa: B904
    return paired(orders)


class Source(Operator):
    """Brings in data from the user's program. It is asked on the user's thread, in batch order."""

    is_live = True

    @property
    def allows_prefetch(self) -> bool:
        """Whether a batch may be fetched before the user asks for it."""
        return True

    @property
    def is_fed(self) -> bool:
        """Whether its batches come through `feed`."""
        raise NotImplementedError

    @property
    def is_sequential(self) -> bool:
        """Whether it gives whatever comes next, instead of what belongs in a place."""
        return True

    def wait_until_fed(self, seconds: float) -> bool:
        """Waits that long at most. Returns False if this source is not one to wait for."""
        raise NotImplementedError

    def is_ready(self) -> bool:
        """Whether `fetch` has something to return or raise."""
        raise NotImplementedError

    def fetch(self, step: Step) -> tuple[Stored, ...]:
        """Returns a batch for each output. Raises StopIteration at the end of an epoch."""
        raise NotImplementedError

    def outputs_for(self, fetched: tuple[Stored, ...]) -> tuple[Value, ...]:
        """Called while the batch is planned, so that what was fetched may only stand for them."""
        return fetched

    def accept(self, data: Any, layout: str | None, stream: Any = None) -> Stored:
        """Checks and copies what was given to `Pipeline.feed_input`."""
        raise NotImplementedError

    def feed(self, batch: Stored) -> None:
        """Queues a batch that `accept` returned."""
        raise NotImplementedError

    def abandon_epoch(self) -> None:
        """Gives up the rest of this epoch's data."""

    def check_can_skip(self, purpose: str) -> None:
        """Raises ValueError unless it can leave samples out, which `purpose` needs."""
        raise NotImplementedError
