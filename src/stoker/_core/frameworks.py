"""What is said when a framework that an adapter needs is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(user: str, *packages: str, requirements: str = "") -> Iterator[None]:
    """Around imports. If one of `packages` is missing, the error says how to install them."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (missing := (error.name or "").partition(".")[0]) not in packages:
            raise
        command = f"pip install {requirements or ' '.join(packages)}"
        raise ModuleNotFoundError(
            f"{user} needs {missing}; install it with `{command}`", name=missing
        ) from None
