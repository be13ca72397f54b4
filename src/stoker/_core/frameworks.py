"""What is said when an optional library, or a framework that an adapter needs, is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


def how_to_install(extra: str) -> str:
    return f'run `pip install ".[{extra}]"` in a clone of stoker'


@contextmanager
def needing(user: str, *packages: str, requirements: str = "", extra: str = "") -> Iterator[None]:
    """Around imports. If one of `packages` is missing, the error says how to install them."""
    try:
        yield
    except ModuleNotFoundError as error:
        by_root = {package.partition(".")[0]: package for package in packages}
        if (missing := by_root.get((error.name or "").partition(".")[0])) is None:
            raise
        if extra:
            advice = how_to_install(extra)
        else:
            advice = f"install it with `pip install {requirements or ' '.join(packages)}`"
        raise ModuleNotFoundError(f"{user} needs {missing}; {advice}", name=missing) from None
