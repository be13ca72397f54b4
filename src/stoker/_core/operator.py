"""The operator contract and the registry that every front end derives from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Stored, Value
from stoker._core.lazy import lazy
from stoker._core.lineup import Lineup
from stoker._core.random import Streams
from stoker._core.schema import Argument, Input, no_effect, option

REGISTRY: dict[str, type["Operator"]] = {}


@dataclass(frozen=True)
class Position:
    """Where a batch begins in a pipeline's stream. An epoch ends when an external source does."""

    epoch: int = 0
    iteration: int = 0  # batches before it in this epoch
    index: int = 0  # samples before it in this epoch
    offset: int = 0  # samples before it in all epochs

    def after(self, samples: int, batches: int = 1) -> "Position":
        iteration = self.iteration + batches
        return Position(self.epoch, iteration, self.index + samples, self.offset + samples)

    def next_epoch(self) -> "Position":
        return Position(self.epoch + 1, 0, 0, self.offset)


@dataclass
class Iteration:
    """The batch being planned.

    `compute` runs whatever a value is waiting for, and so ends a stage. It gives host memory.
    `store` does so for several values at once, and leaves each on its device.
    """

    position: Position
    size: int
    compute: Callable[[Value], Batch]
    store: Callable[[Sequence[Value]], list[Stored]]
    sequence_of: Array | None = None  # if the samples are frames: the sequence that each is from
    lineup: Lineup | None = None

    @lazy
    def places(self) -> Array:
        """Each sample's number in the whole batch."""
        return np.arange(self.size)

    @lazy
    def indices(self) -> Array:
        """Each sample's index in the epoch."""
        return np.arange(self.position.index, self.position.index + self.size, dtype=np.int64)


class Operator:
    """Base of all operators. A subclass that is given a `name` joins the registry.

    An operator keeps no state from one batch to the next: `plan` is a function of its inputs, its
    arguments and `self.iteration`.
    """

    name: ClassVar[str]
    inputs: ClassVar[tuple[Input, ...]] = ()
    arguments: ClassVar[dict[str, Argument[Any]]]
    takes_frames: ClassVar[bool]  # whether anything may be given per frame
    positional: ClassVar[tuple[str, ...]] = ()  # arguments that may follow the inputs unnamed
    devices: ClassVar[tuple[str, ...]] = ("cpu", "gpu")
    forks: ClassVar[bool] = False  # whether each output lists the rows that take a branch

    bytes_per_sample_hint = no_effect(kinds.INTS, 0)
    preserve = option(kinds.BOOL, False, "Run the operator even if nothing uses its outputs.")

    iteration: Iteration
    device = "cpu"  # as asked for in `validate`; afterwards as placed, which may be the CPU

    def __init_subclass__(cls, name: str | None = None) -> None:
        members = {key: value for base in cls.__mro__[::-1] for key, value in vars(base).items()}
        cls.arguments = {
            key: value for key, value in sorted(members.items()) if isinstance(value, Argument)
        }
        cls.takes_frames = any(item.per_frame for item in cls.arguments.values()) or any(
            declared.per_frame for declared in cls.inputs
        )
        if name is not None:
            cls.name = name
            REGISTRY[name] = cls

    def __init__(self, values: Mapping[str, Any], given: frozenset[str], input_count: int) -> None:
        vars(self).update(values)
        self.given = given
        self.input_count = input_count
        if input_count > len(self.inputs):
            vars(self)["inputs"] = self.inputs + self.inputs[-1:] * (input_count - len(self.inputs))

    @property
    def output_count(self) -> int:
        return 1

    @property
    def returns_list(self) -> bool:
        """Whether a call returns a list of outputs rather than the only one."""
        return self.output_count > 1

    @property
    def output_names(self) -> Sequence[str] | None:
        """If there are any, a call returns a dict of the outputs under these keys."""
        return None

    def validate(self) -> None:
        """Checks the arguments against one another, at the line that passes them.

        It must keep no address, since a graph may be copied or pickled until it is built.
        """

    def prepare(self, max_batch_size: int) -> None:
        """Does one-off work, such as listing files, when the pipeline is built.

        It ends by raising NoGpuError if the host must do part of what was asked of the GPU.
        """

    def plan(self, *inputs: Any, **_: Any) -> Value | tuple[Value, ...]:
        """Describes the outputs for one batch, as plans or, if they are tiny, as batches."""
        raise NotImplementedError

    def is_constant(self, name: str) -> bool:
        """For `validate`: whether an argument's value is known already."""
        return name in vars(self)

    def forbid_together(self, *groups: str) -> None:
        """Allows arguments from only one of the groups, each a string of names."""
        used = [names[0] for group in groups if (names := sorted(self.given & {*group.split()}))]
        if len(used) > 1:
            raise ValueError(f"`{used[0]}` and `{used[1]}` cannot be given together")

    def require_together(self, *names: str) -> None:
        missing = [name for name in names if name not in self.given]
        if 0 < len(missing) < len(names):
            raise ValueError(f"{' and '.join(f'`{name}`' for name in names)} go together")


class Seeded(Operator):
    """An operator that draws random numbers. The engine replaces an automatic seed."""

    seed = option(
        kinds.INT,
        -1,
        "Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.",
    )

    def streams(self) -> Streams:
        return Streams.at(self.seed, self.iteration.position.epoch, self.iteration.indices)


class Reader(Seeded):
    """An index of records, and a sampler that maps positions in the stream to records."""

    devices: ClassVar[tuple[str, ...]] = ("cpu",)

    @property
    def reads_remote_ranges(self) -> bool:
        """Whether records are parts of remote files. It is asked before `prepare`."""
        return False

    is_beside_remote = False  # set by the engine: paired readers must all shuffle in one way

    def metadata(self) -> dict[str, Any]:
        """What `Pipeline.reader_meta` reports."""
        raise NotImplementedError

    def names_of_classes(self) -> list[str] | None:
        """By label, if the data set has them."""
        return None

    def fingerprint(self) -> str:
        """Identifies the records and their order, so that a foreign checkpoint is refused."""
        raise NotImplementedError


class Source(Operator):
    """Brings in data from the user's program, and so has state and decides the batch size.

    Its methods are called on the user's thread, in batch order.
    """

    @property
    def allows_prefetch(self) -> bool:
        """Whether a batch may be fetched before the user asks for it."""
        return True

    @property
    def is_fed(self) -> bool:
        """Whether its batches come through `feed`."""
        raise NotImplementedError

    def wait_until_fed(self, seconds: float) -> bool:
        """Waits that long at most. False if this source is not one to wait for."""
        raise NotImplementedError

    def is_ready(self) -> bool:
        """Whether `fetch` has something to return or raise."""
        raise NotImplementedError

    def fetch(self, position: Position) -> tuple[Stored, ...]:
        """The next batch of each output. Raises StopIteration at the end of an epoch."""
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

    def check_resumable(self, position: Position) -> None:
        """Raises ValueError unless this source can continue from `position`."""
        raise NotImplementedError
