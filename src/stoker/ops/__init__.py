"""Operators as classes: an object holds arguments, and each call adds the operator to the graph."""

from stoker.ops._classes import Compose as Compose
from stoker.ops._classes import cpu_ops as cpu_ops
from stoker.ops._classes import gpu_ops as gpu_ops
from stoker.ops._classes import install as _install
from stoker.ops._classes import mixed_ops as mixed_ops

_install(__name__)
