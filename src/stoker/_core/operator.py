"""The operator contract and the registry that every front end derives from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.kernel import Kernel
from stoker._core.random import Streams
from stoker._core.schema import Argument, Input, no_effect, option
from stoker._util.lazy import lazy

REGISTRY: dict[str, type["Operator"]] = {}


@dataclass
class Iteration:
    """The batch being planned.

    `compute` runs whatever a value is waiting for, and so ends a stage. It gives host memory.
    `store` does so for several values at once, and leaves each on its device.
    """

    size: int
    compute: Callable[[Value], HostBatch]
    store: Callable[[Sequence[Value]], list[Stored]]
    sequence_of: Array | None = None  # if the samples are frames: the sequence that each is from
    epoch: int = 0
    bounds: Array | None = None  # of its batches, if it is a group; see `Operator.is_samplewise`
    outer: "Iteration | None" = None  # in a branch: the iteration just outside it

    @property
    def is_group(self) -> bool:
        return self.bounds is not None

    @lazy
    def places(self) -> Array:
        """Each sample's index in the whole batch."""
        return np.arange(self.size)

    @lazy
    def indices(self) -> Array:
        """The key of each sample's random numbers within the epoch."""
        return np.arange(self.size, dtype=np.int64)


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
    repeats_for_frames: ClassVar[bool] = False  # whether its input need not be a sequence
    forks: ClassVar[bool] = False  # whether each output lists the rows that take a branch
    moves_samples: ClassVar[bool] = False  # whether its argument `indices` reorders the batch
    # What it usually runs on large inputs. A first batch compiles these side by side.
    kernels: ClassVar[tuple[Kernel, ...]] = ()
    decodes: ClassVar[bool] = False  # whether its outputs are large, whatever its inputs are

    bytes_per_sample_hint = no_effect(argtypes.INTS, 0)
    preserve = option(argtypes.BOOL, False, "Run the operator even if nothing uses its outputs.")

    iteration: Iteration
    is_live = False  # whether it runs the user's code, whose results may change between epochs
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
    def is_samplewise(self) -> bool:
        """Whether each output sample is the same, whatever other samples share its batch.

        If all of a graph's operators are, several batches are planned at once.
        """
        return not (self.is_live or self.preserve)

    @property
    def output_count(self) -> int:
        return 1

    @property
    def returns_list(self) -> bool:
        """Whether a call returns a list of outputs rather than the only one."""
        return self.output_count > 1

    @property
    def output_names(self) -> Sequence[str] | None:
        """The outputs' keys, if a call returns them as a dict."""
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
        """Whether an argument's value is known already in `validate`."""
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
        argtypes.INT,
        -1,
        "Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.",
    )

    def streams(self) -> Streams:
        return Streams.at(self.seed, self.iteration.epoch, self.iteration.indices)
