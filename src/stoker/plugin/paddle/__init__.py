"""Iterators that hand a pipeline's batches to PaddlePaddle."""

from stoker._util.lazy import needing as _needing

with _needing(__name__, "paddle", requirements="paddlepaddle setuptools"):
    from stoker.plugin.base_iterator import LastBatchPolicy
    from stoker.plugin.paddle._iterators import (
        DALIClassificationIterator,
        DALIGenericIterator,
        feed_ndarray,
    )

__all__ = ["DALIClassificationIterator", "DALIGenericIterator", "LastBatchPolicy", "feed_ndarray"]
