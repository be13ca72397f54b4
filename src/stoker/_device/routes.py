"""Counts where samples went, for each way that a GPU has of decoding or reading them itself."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from stoker._util.redaction import redacted

JPEG_ENGINE, NVDEC, DIRECT_STORAGE = "JPEG", "NVDEC", "GPUDirect Storage"

_MOST_REASONS = 16  # a library's message may name the file, so there is no end to them


@dataclass(frozen=True)
class Route:
    """The samples of one route since the pipeline was built, with those that are prefetched."""

    gpu: int = 0  # that the GPU made
    host: int = 0  # that were not offered to it
    refused: int = 0  # that were offered, and then made by the host
    reasons: Mapping[str, int] = field(default_factory=dict)  # for the last two, commonest first


class RouteCounts:
    def __init__(self) -> None:
        self._counts: dict[str, tuple[list[int], Counter[str]]] = {}
        self._lock = threading.Lock()

    def add(
        self, route: str, gpu: int, host: Mapping[str, int], refused: Mapping[str, int]
    ) -> None:
        """Counts samples. Those that the host made are given by their reasons."""
        with self._lock:
            if route not in self._counts:
                self._counts[route] = [0, 0, 0], Counter()
            totals, reasons = self._counts[route]
            totals[0] += gpu
            for column, counts in enumerate((host, refused), 1):
                for reason, count in counts.items():
                    if count:
                        is_kept = reason in reasons or len(reasons) < _MOST_REASONS
                        reasons[reason if is_kept else "other reasons"] += count
                        totals[column] += count

    def read(self) -> dict[str, Route]:
        routes = {}
        with self._lock:
            for name, ((gpu, host, refused), reasons) in self._counts.items():
                shown: Counter[str] = Counter()
                for reason, count in reasons.items():
                    shown[redacted(reason)] += count
                routes[name] = Route(gpu, host, refused, dict(shown.most_common()))
        return routes


def totals(counts: Iterable[RouteCounts]) -> dict[str, Route]:
    """Returns the routes of several GPUs, added up."""
    routes: dict[str, Route] = {}
    for name, own in (pair for it in list(counts) for pair in it.read().items()):
        other = routes.get(name, Route())
        reasons = dict((Counter(own.reasons) + Counter(other.reasons)).most_common())
        sums = own.gpu + other.gpu, own.host + other.host, own.refused + other.refused
        routes[name] = Route(*sums, reasons)
    return routes
