"""A meter's counts, and the sizes of outputs, as plain data."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from time import perf_counter_ns

from stoker._core.batch import Value
from stoker._core.errors import Origin, SampleTooLarge
from stoker._core.plan import Plan, settled
from stoker._device.routes import totals
from stoker._engine.profile import report
from stoker._engine.profile.meter import KernelAccount, Meter
from stoker._engine.profile.report import (
    Fallback,
    Figures,
    KernelTime,
    OperatorTime,
    is_bottleneck,
    sentences,
)
from stoker._engine.program import Port
from stoker._util.stopwatch import COMPILING


@dataclass(frozen=True, repr=False)
class Stats(Figures):
    """A profile of where the time went. Print it for a report."""

    @property
    def is_bottleneck(self) -> bool | None:
        """Whether loading holds the program up; None if too little has run to tell."""
        return is_bottleneck(self)

    @property
    def verdict(self) -> str:
        """The conclusion in words, with what to change."""
        return "\n".join(sentences(self))

    def __repr__(self) -> str:
        return report.text(self, sentences(self))


def read(meter: Meter, reset: bool = False) -> Stats:
    operators = _operators(meter)
    compiling = COMPILING.nanoseconds - meter.compiled_before
    if meter.depth:
        elapsed, waited = meter.ended - meter.began, meter.waited
    else:  # all that dynamic mode does in Python, it does on the program's threads
        began = meter.began or meter.planning.first_use
        elapsed = max(perf_counter_ns() - began - compiling, 0) if began else 0
        accounts = *meter.planning.values(), meter.scheduling, meter.waiting
        waited = sum(account.nanoseconds for account in accounts)
    accounts_of_kernels = [it for it in [*meter.kernels.values()] if it.tallies["samples"].any()]
    buffer_bytes, peak_buffer_bytes = meter.footprint()
    stats = Stats(
        title=meter.title,
        num_threads=meter.threads,
        uses_gpu=meter.uses_gpu,
        batches=meter.batches,
        samples=meter.samples,
        elapsed=elapsed / 1e9,
        waited=min(waited, elapsed) / 1e9,
        first_batch=None if meter.first_batch is None else meter.first_batch / 1e9,
        compiling=compiling / 1e9,
        scheduling=meter.scheduling.nanoseconds / 1e9,
        queue=tuple(meter.ready[count] for count in range(meter.depth + 1) if meter.depth),
        operators=operators,
        kernels=tuple(sorted(map(_kernel, accounts_of_kernels), key=lambda k: -k.seconds)),
        fallbacks=tuple(found for account in accounts_of_kernels for found in _fallbacks(account)),
        routes=totals(meter.routes),
        buffer_bytes=buffer_bytes,
        peak_buffer_bytes=peak_buffer_bytes,
        peak_process_bytes=_peak_of_process(),
    )
    if reset:
        meter.restart()
    return stats


def _operators(meter: Meter) -> tuple[OperatorTime, ...]:
    planning, fetching = dict(meter.planning), dict(meter.fetching)

    def time_of(origin: Origin) -> OperatorTime:
        seconds = (
            it[origin].nanoseconds / 1e9 if origin in it else 0 for it in (planning, fetching)
        )
        return OperatorTime(origin.operator, origin.file, origin.line, *seconds)

    times = map(time_of, planning | fetching)
    return tuple(sorted(times, key=lambda time: -time.planning - time.fetching))


def _kernel(account: KernelAccount) -> KernelTime:
    fields = "samples", "nanoseconds", "fallback_nanoseconds"
    samples, nanoseconds, in_python = (int(account.tallies[name].sum()) for name in fields)
    operators = tuple(origin.brief for origin in account.origins)
    return KernelTime(account.kernel, operators, samples, nanoseconds / 1e9, in_python / 1e9)


def _fallbacks(account: KernelAccount) -> list[Fallback]:
    kernel, examples = _kernel(account), dict(account.examples)
    return [Fallback(kernel, why, account.declined[why], examples[why]) for why in examples]


def _peak_of_process() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << (sys.platform != "darwin") * 10


class OutputSizes:
    """The largest size that each operator's outputs have had, for `executor_statistics`."""

    def __init__(self) -> None:
        self._largest: dict[Port, tuple[int, int]] = {}  # the bytes of a batch, and of a sample

    def note(self, values: Mapping[Port, Value]) -> None:
        for port, value in values.items():
            batch, sample = self._largest.get(port, (0, 0))
            sizes = _known_sizes(settled(value))
            self._largest[port] = max(batch, sum(sizes)), max([sample, *sizes])

    def by_operator(self) -> dict[str, dict[str, list[int]]]:
        found: dict[str, dict[str, list[int]]] = {}
        for (node, _), (batch, sample) in list(self._largest.items()):
            entry = found.setdefault(f"{node.device.upper()}_{node.label}", {})
            for kind in ("real", "reserved"):
                entry.setdefault(f"{kind}_memory_size", []).append(batch)
                entry.setdefault(f"max_{kind}_memory_size", []).append(sample)
        return found


def _known_sizes(value: Value) -> list[int]:
    """Returns each sample's bytes; nothing if the value is unsized or too large to exist.

    A file that only passes through a stage is unsized.
    """
    try:
        return [] if isinstance(value, Plan) and not value.is_sized else value.sizes.tolist()
    except SampleTooLarge:
        return []
