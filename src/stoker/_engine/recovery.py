"""Carrying on after a bad sample: the batch is computed again without it."""

import logging
from collections import deque
from typing import NamedTuple

from stoker._core.errors import PipelineError
from stoker._stream.cursor import SampleSelection, Step

POLICIES = ("raise", "replace", "drop")

_MOST_ATTEMPTS = 64  # for one slot
_MOST_LISTED = 100_000
_RECENT = 1000  # samples, by which the share of bad ones is judged
_FEWEST_JUDGED = 32  # bad ones; a run does not stop for a few that come together

_log = logging.getLogger("stoker")


class BadSample(NamedTuple):
    """A sample that was skipped. `source` is its file or record, or empty if it has none."""

    source: str
    operator: str
    cause: str


class Recovery:
    """Applies an `on_error` policy, and stops a run in which too many samples are bad."""

    def __init__(self, policy: str, limit: float) -> None:
        self.policy, self.limit = policy, limit
        self.listed: dict[BadSample, None] = {}
        self._history: deque[tuple[int, int]] = deque()  # each turn's samples, and the bad ones
        self._seen = self._bad = 0

    def count(self, samples: int, bad: int = 0) -> None:
        self._history.append((samples, bad))
        self._seen, self._bad = self._seen + samples, self._bad + bad
        while self._seen - self._history[0][0] >= _RECENT:
            samples, bad = self._history.popleft()
            self._seen, self._bad = self._seen - samples, self._bad - bad

    def tolerates(self, culprits: list[BadSample], others: int, error: Exception) -> bool:
        """Lists a batch's bad samples. Its `others` count once the batch has succeeded."""
        for sample in culprits:
            self._note(sample)
        self.count(len(culprits), len(culprits))
        if self._bad >= _FEWEST_JUDGED and self._bad > self.limit * (self._seen + others):
            error.add_note(
                f"{self._bad} of the last {self._seen + others} samples were bad, which is more "
                f"than the `error_limit` of {self.limit:g}; see `bad_samples()`"
            )
            return False
        return True

    def repaired(self, step: Step, error: PipelineError, borrows: bool) -> SampleSelection | None:
        """Returns the samples to try next, or None, with a note on the error, if there are none.

        With `borrows`, a bad sample's place is taken by another of its batch.
        """
        if not error.bad_samples:
            return None
        selection = step.selection or SampleSelection.whole(step.size)
        bad = sorted(error.bad_samples)
        others = len(selection.slots) - len(bad)
        culprits = [BadSample(it, error.operator, why) for it, why in error.bad_samples.values()]
        if not self.tolerates(culprits, others, error):
            return None
        if self.policy == "drop":
            kept = int(others == 0)  # operators need a sample, so the last one is refilled
            selection, bad = selection.without(bad[kept:]), bad[:kept]
        selection = selection.refilled(bad, step.size if borrows else None)
        if selection.attempts.max() >= (step.size if borrows else _MOST_ATTEMPTS):
            error.add_note("no good sample could be found to take its place")
            return None
        return selection

    def _note(self, sample: BadSample) -> None:
        if sample not in self.listed and len(self.listed) < _MOST_LISTED:
            self.listed[sample] = None
            _log.warning("%s skipped %r: %s", sample.operator, sample.source, sample.cause)
