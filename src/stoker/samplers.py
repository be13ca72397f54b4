"""Values for a reader's `sampler`. Each is sharded among ranks, and resumes from a checkpoint."""

from stoker._operators.readers.orders import ClassBalanced, Weighted

__all__ = ["ClassBalanced", "Weighted"]
