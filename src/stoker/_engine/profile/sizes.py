"""The largest output of each operator so far, in the form of DALI's `executor_statistics`."""

from collections.abc import Mapping

from stoker._core.batch import Value
from stoker._core.errors import SampleTooLarge
from stoker._engine.program import Port
from stoker._plans.plan import Plan, settled


class OutputSizes:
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
    """None are known of a file that only passes through a stage, or of what could never exist."""
    try:
        return [] if isinstance(value, Plan) and not value.is_sized else value.sizes.tolist()
    except SampleTooLarge:
        return []
