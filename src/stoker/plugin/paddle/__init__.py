"""Iterators that hand a pipeline's batches to PaddlePaddle."""

from stoker._loading.export import require as _require

_require("paddle")

from stoker.plugin.base_iterator import LastBatchPolicy  # noqa: E402
from stoker.plugin.paddle._iterators import (  # noqa: E402
    DALIClassificationIterator,
    DALIGenericIterator,
    feed_ndarray,
)

__all__ = ["DALIClassificationIterator", "DALIGenericIterator", "LastBatchPolicy", "feed_ndarray"]
