"""Operators on tensors of any meaning."""

from cases import EMPTY
from stoker import fn

CASES = {
    "per_frame": (EMPTY, lambda x: fn.per_frame(x, replace=True)),
}
