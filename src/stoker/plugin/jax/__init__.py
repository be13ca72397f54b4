"""Iterators that hand a pipeline's batches to JAX, and JAX functions as operators."""

from stoker._loading.export import require as _require

_require("jax")

from stoker.plugin.base_iterator import LastBatchPolicy  # noqa: E402
from stoker.plugin.jax import fn  # noqa: E402
from stoker.plugin.jax._decorator import data_iterator  # noqa: E402
from stoker.plugin.jax._iterator import DALIGenericIterator  # noqa: E402

__all__ = ["DALIGenericIterator", "LastBatchPolicy", "data_iterator", "fn"]
