"""What an external source's callback is told of the data that is wanted."""

from dataclasses import dataclass


@dataclass(unsafe_hash=True)
class SampleInfo:
    """The place of one sample. Every number counts from 0; `iteration` restarts with each epoch."""

    idx_in_epoch: int
    idx_in_batch: int
    iteration: int
    epoch_idx: int


@dataclass(unsafe_hash=True)
class BatchInfo:
    """The place of one batch. Both numbers count from 0; `iteration` restarts with each epoch."""

    iteration: int
    epoch_idx: int
