"""Iterators that hand a pipeline's batches to JAX, and JAX functions as operators."""

from stoker._util.lazy import imported_on_use as _imported_on_use
from stoker._util.lazy import needing as _needing
from stoker._util.lazy import offer_submodules as _offer_submodules

with _needing(__name__, "jax"):
    from stoker.plugin.base_iterator import LastBatchPolicy
    from stoker.plugin.jax import fn
    from stoker.plugin.jax._iterator import DALIGenericIterator, data_iterator

__all__ = ["DALIGenericIterator", "LastBatchPolicy", "data_iterator", "fn"]
__getattr__ = _imported_on_use(__name__, "clu")

_offer_submodules(__name__, "iterator")
