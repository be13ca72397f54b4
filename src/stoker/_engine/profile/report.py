"""The profiler's figures as text."""

import textwrap
from collections.abc import Iterator, Sequence

from stoker._engine.profile.figures import Figures

_MOST_ROWS = 12
_WIDTH = 100


def text(figures: Figures, verdict: Sequence[str]) -> str:
    wrapped = (line for sentence in verdict for line in textwrap.wrap(sentence, _WIDTH))
    parts = [_summary(figures), _kernels(figures), _python(figures), _fallbacks(figures), wrapped]
    return "\n\n".join(filter(None, map("\n".join, parts)))


def _summary(figures: Figures) -> Iterator[str]:
    elapsed = figures.elapsed
    if figures.batches:
        rate = f"{figures.samples / elapsed:,.0f} samples/s"
        yield f"{figures.title}: {figures.batches:,} batches in {elapsed:.2f} s, {rate}"
    else:
        yield f"{figures.title}: {elapsed:.2f} s"
    if figures.first_batch is not None:
        yield f"  first batch    {figures.first_batch:.2f} s, not counted below"
    yield f"  waited         {figures.waited:.2f} s"
    if requests := sum(figures.queue):
        shares = [f"{n}: {times / requests:.0%}" for n, times in enumerate(figures.queue) if times]
        yield f"  batches ready  {', '.join(shares)}"
    yield f"  workers        {figures.num_threads}, {figures.worker_load:.0%} busy"
    process = figures.peak_process_bytes
    yield (
        f"  peak memory    {figures.peak_buffer_bytes / 1e6:,.0f} MB set aside for buffers"
        + ("" if process is None else f"; {process / 1e6:,.0f} MB resident in the process")
    )


def _kernels(figures: Figures) -> Iterator[str]:
    rows = [(k.seconds, f"{k.kernel}: {' + '.join(k.operators)}") for k in figures.kernels]
    return _table(figures, "on the workers", rows)


def _python(figures: Figures) -> Iterator[str]:
    rows = [(figures.scheduling, "starting stages")]
    for operator in figures.operators:
        rows += [(operator.planning, f"planning {operator.label}")]
        rows += [(operator.fetching, f"fetching from {operator.label}")]
    return _table(figures, "in Python", rows)


def _table(figures: Figures, heading: str, rows: list[tuple[float, str]]) -> Iterator[str]:
    rows = sorted((row for row in rows if row[0]), key=lambda row: -row[0])
    if not rows:
        return
    if len(rest := rows[_MOST_ROWS:]) > 1:
        rows[_MOST_ROWS:] = [(sum(seconds for seconds, _ in rest), f"{len(rest)} others")]
    total = sum(seconds for seconds, _ in rows)
    yield f"{'ms a batch' if figures.batches else 'ms':>12}  share  {heading}"
    for seconds, label in rows:
        yield f"{1000 * seconds / (figures.batches or 1):12,.2f}  {seconds / total:5.0%}  {label}"


def _fallbacks(figures: Figures) -> Iterator[str]:
    for fallback in figures.fallbacks:
        kernel, example = fallback.kernel, fallback.example
        yield (
            f"{kernel.kernel} left {fallback.samples:,} of {kernel.samples:,} samples to Python: "
            + fallback.reason
            + (f", as with {example!r}" if example else "")
        )
