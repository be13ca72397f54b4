"""Shows how far the indexing of a data set has come."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from stoker._core.cancelling import check_wanted

# Takes the share of a task that is done, from 0 to 1. Raises if the caller has given up.
Report = Callable[[float], None]


@contextmanager
def progress(counts: Sequence[int], note: str) -> Iterator[list[Report]]:
    """A report for each task, which has that many files.

    A terminal gets a bar. A log gets one line, and only if the wait is long.
    """
    from rich.console import Console
    from rich.progress import Progress

    console, shares, count = Console(stderr=True), [0.0] * len(counts), sum(counts)
    title = f"stoker: indexing {count} file{'s' * (count > 1)} ({note})"
    announce_at = math.inf if console.is_terminal else time.monotonic() + 1
    bar = Progress(
        console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    )
    task = bar.add_task(title, total=count)

    def report_of(place: int) -> Report:
        def report(share: float) -> None:
            nonlocal announce_at
            check_wanted()
            bar.advance(task, (share - shares[place]) * counts[place])
            shares[place] = share
            if time.monotonic() > announce_at:
                announce_at = math.inf
                print(title, file=sys.stderr)

        return report

    with bar:
        yield list(map(report_of, range(len(counts))))
