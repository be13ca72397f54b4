"""A pipeline as a `tf.data.Dataset`, or as an operation in a TensorFlow graph."""

from stoker._loading.export import require as _require

_require("tensorflow")

from stoker.plugin.tf import experimental  # noqa: E402
from stoker.plugin.tf._dataset import DALIDataset  # noqa: E402
from stoker.plugin.tf._operation import DALIIterator  # noqa: E402

__all__ = ["DALIDataset", "DALIIterator", "experimental"]
