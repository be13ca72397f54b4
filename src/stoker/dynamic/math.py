"""Element-wise functions of tensors and batches: the same ones that pipelines use."""

from stoker.math import *  # noqa: F403
from stoker.math import __all__ as __all__
