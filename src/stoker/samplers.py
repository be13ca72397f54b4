"""Values for a reader's `sampler`, and for a loader's `batch_sampler`.

Each is sharded among ranks, and resumes from a saved state.
"""

from stoker._features.images.buckets import SizeBuckets
from stoker._operators.readers.batch_samplers import Buckets
from stoker._stream.samplers import ClassBalanced, Weighted

__all__ = ["Buckets", "ClassBalanced", "SizeBuckets", "Weighted"]
