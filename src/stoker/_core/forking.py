"""What is to be done around a fork, on the systems that have one."""

import os
from collections.abc import Callable


def at_fork(**handlers: Callable[[], object]) -> None:
    """Takes the keywords of `os.register_at_fork`."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**handlers)
