"""Operators as functions, for use in a pipeline's definition. All derive from the registry."""

from stoker.fn import _conditional as _conditional
from stoker.fn._functions import install as _install

_install(__name__)
