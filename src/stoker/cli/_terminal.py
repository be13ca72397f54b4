"""What the commands share in reading their arguments and in writing to a terminal."""

import argparse
from collections.abc import Iterable
from typing import TypeVar

from stoker._util.redaction import redacted

Item = TypeVar("Item")


def count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"must be a whole number above 0, got {text!r}")
    return int(text)


def printable(text: str) -> str:
    """Returns the text on one line, and without control codes or secrets."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in redacted(text))


def tracked(items: Iterable[Item], title: str, total: int) -> Iterable[Item]:
    """The items, with a progress bar while they last if there is a terminal."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    title = title.partition("?")[0]  # the end of a URL, which may be signed
    console, title = Console(stderr=True), escape(printable(title))
    return track(
        items, title, total, console=console, transient=True, disable=not console.is_terminal
    )
