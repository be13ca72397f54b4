"""How DALI's iterators count epochs over the continuous schedule. Nothing here has state."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from stoker._core.arrays import divide_up
from stoker._stream.cursor import shard_range


class LastBatchPolicy(enum.Enum):
    """What an iterator does when the end of an epoch does not fill a batch.

    FILL hands out a whole batch, made up with padding or with samples of the next epoch. DROP
    leaves the batch out. PARTIAL cuts it down to the samples that belong to the epoch.
    """

    FILL = 0
    DROP = 1
    PARTIAL = 2

    __module__ = "stoker.plugin.base_iterator"


@dataclass(frozen=True)
class Epochs:
    """Epochs of a known size. In one step, each pipeline yields one batch."""

    policy: LastBatchPolicy
    batch_size: int
    is_padded: bool

    def steps(self, epoch: int) -> int:
        """How many steps are handed out."""
        raise NotImplementedError

    def steps_run(self, epoch: int) -> int:
        """How many steps the pipelines run, which includes any that is dropped."""
        raise NotImplementedError

    def batch_sizes(self, epoch: int, step: int) -> Sequence[int]:
        """The samples to hand out from each pipeline. Pipelines beyond these are left out."""
        raise NotImplementedError

    def size(self, epoch: int) -> int:
        """What the iterator reports as its `size`."""
        raise NotImplementedError

    def length(self, epoch: int) -> int:
        """What the iterator reports as its `len`."""
        return self.steps(epoch)

    def locate(self, steps: int) -> tuple[int, int]:
        """The epoch, and the step in it, that pipelines are at after so many steps."""
        epoch = 0
        while steps >= (run := self.steps_run(epoch)) > 0:
            epoch, steps = epoch + 1, steps - run
        return epoch, steps

    @property
    def _borrows(self) -> bool:
        """Whether samples that fill an epoch's last batch count towards the next epoch."""
        return self.policy is LastBatchPolicy.FILL and not self.is_padded

    def __str__(self) -> str:
        padded = "padded " if self.is_padded else ""
        return f"{padded}batches of {self.batch_size} under {self.policy.name}"


@dataclass(frozen=True)
class ShardEpochs(Epochs):
    """An epoch is a reader's shard. All ranks take as many steps, whichever shard is theirs."""

    records: int
    shards: int
    first_shards: tuple[int, ...]  # one for each pipeline
    rotates: bool

    def steps(self, epoch: int) -> int:
        if self.policy is LastBatchPolicy.DROP:
            return self._smallest // self.batch_size
        return self.steps_run(epoch)

    def steps_run(self, epoch: int) -> int:
        if self._borrows:
            return max(self._steps_before(epoch + 1) - self._steps_before(epoch), 1)
        if self.policy is LastBatchPolicy.DROP and not self.is_padded:
            return divide_up(self._smallest, self.batch_size)
        return divide_up(self._largest, self.batch_size)

    def batch_sizes(self, epoch: int, step: int) -> Sequence[int]:
        if self.policy is not LastBatchPolicy.PARTIAL:
            return [self.batch_size] * len(self.first_shards)
        moves = epoch if self.rotates else 0
        shards = [shard_range(self.records, self.shards, at + moves) for at in self.first_shards]
        return [min(len(shard) - step * self.batch_size, self.batch_size) for shard in shards]

    def size(self, epoch: int) -> int:
        if self.policy is LastBatchPolicy.DROP:
            return self._smallest
        return self._largest if self.is_padded else self.steps(epoch) * self.batch_size

    def _steps_before(self, epoch: int) -> int:
        """Returns the steps before an epoch: enough for the rank that has read the most records."""
        most = divide_up(epoch * self.records, self.shards)
        return divide_up(most if self.rotates else epoch * self._largest, self.batch_size)

    @property
    def _smallest(self) -> int:
        return self.records // self.shards

    @property
    def _largest(self) -> int:
        return divide_up(self.records, self.shards)

    def __str__(self) -> str:
        return f"{self.records} records in {self.shards} shards, in {super().__str__()}"


@dataclass(frozen=True)
class SizedEpochs(Epochs):
    """An epoch is a given number of samples, from all pipelines together."""

    samples: int
    pipelines: int

    def steps(self, epoch: int) -> int:
        return self.length(epoch) if self.policy is LastBatchPolicy.DROP else self.steps_run(epoch)

    def steps_run(self, epoch: int) -> int:
        before = epoch * self.samples if self._borrows else 0
        steps = divide_up(before + self.samples, self._stride) - divide_up(before, self._stride)
        return max(steps, 1)

    def batch_sizes(self, epoch: int, step: int) -> Sequence[int]:
        if self.policy is not LastBatchPolicy.PARTIAL:
            return [self.batch_size] * self.pipelines
        left = range(self.samples - step * self._stride, 0, -self.batch_size)
        return [min(samples, self.batch_size) for samples in left[: self.pipelines]]

    def size(self, epoch: int) -> int:
        return self.samples

    def length(self, epoch: int) -> int:
        """Returns the first epoch's steps, as DALI does, though a later one may have one fewer."""
        if self.policy is LastBatchPolicy.DROP:
            return self.samples // self._stride
        return self.steps_run(0)

    @property
    def _stride(self) -> int:
        return self.batch_size * self.pipelines

    def __str__(self) -> str:
        return f"{self.samples} samples from {self.pipelines} pipelines, in {super().__str__()}"
