"""Prefetching for `next_epoch(capture=True)`.

A loop's body tends to make the same calls in each turn. So one turn's calls are noted, and made
again, ahead of time, on a later batch. A call takes such a result only if all that it is a function
of is identical, seed included. A wrong guess therefore wastes work, and changes nothing.
"""

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from stoker._core.errors import PipelineError
from stoker.dynamic._calls import Call, run
from stoker.dynamic._cells import Cell, start
from stoker.dynamic._context import EvalContext
from stoker.dynamic._rng import RNG

_MOST_CALLS = 256  # in a turn; an iterator that is left open must not note them for ever


class _Noted(NamedTuple):
    call: Call
    outputs: list[Cell]
    rng: RNG | None
    draw: int


class Capture:
    """The calls of a loop's latest turn, and their results on later batches."""

    def __init__(self) -> None:
        self._records: Sequence[Cell] = ()
        self._noted: list[_Noted] = []
        self._lasting: set[Cell] = set()  # the operands of the turn before
        self._first_draws: dict[RNG, int] = {}
        self._ready: dict[Call, list[Cell]] = {}
        self._next: dict[Call, list[Cell]] = {}

    def begin_turn(
        self, records: Sequence[Cell], following: Sequence[Cell], context: EvalContext
    ) -> None:
        """Starts the last turn's calls on `following`, the cells of the loop's next turn.

        `records` are the cells that the loop is about to get.
        """
        self._ready, self._next = self._next, {}
        with suppress(PipelineError):  # the real call will raise it, in its turn
            self._repeat_on(following, context)
        self._lasting = {cell for noted in self._noted for cell in noted.call.operands}
        self._first_draws = {noted.rng: noted.rng._draws for noted in self._noted if noted.rng}
        self._records, self._noted = records, []
        _active.capture = self

    def end_turn(self) -> None:
        if _active.capture is self:
            _active.capture = None

    def _submit(self, call: Call, rng: RNG | None, draw: int, context: EvalContext) -> list[Cell]:
        outputs = self._ready.pop(call, None) or run(call, context)
        if len(self._noted) < _MOST_CALLS:
            self._noted.append(_Noted(call, outputs, rng, draw))
            if rng is not None:
                self._first_draws.setdefault(rng, draw)
        return outputs

    def _repeat_on(self, following: Sequence[Cell], context: EvalContext) -> None:
        counterparts = dict(zip(self._records, following, strict=False))
        wanted: dict[Cell, Cell] = {}  # the originals, by their counterparts
        for call, outputs, rng, draw in self._noted:
            if call.template.preserve:  # it may have effects, so it runs only when it is called
                continue
            if not all(cell in counterparts or cell in self._lasting for cell in call.operands):
                continue
            operands = tuple(counterparts.get(cell, cell).operand() for cell in call.operands)
            if rng is not None:
                draws_in_a_turn = rng._draws - self._first_draws[rng]
                call = call._replace(seed=rng._seed_of(draw + 2 * draws_in_a_turn))
            call = call._replace(operands=operands)
            self._next[call] = run(call, context)
            for cell in operands:
                if cell in wanted and wanted[cell].depth:  # the loop never looked at it
                    del wanted[cell]
            counterparts.update(zip(outputs, self._next[call], strict=True))
            wanted.update(zip(self._next[call], outputs, strict=True))
        stages: dict[object, list[Cell]] = {}
        for cell in wanted:
            if cell.depth:
                stages.setdefault((len(cell.value), cell.gpu), []).append(cell)
        for targets in stages.values():
            start(targets, is_urgent=False)


class _Active(threading.local):
    capture: Capture | None = None


_active = _Active()


def submit(call: Call, rng: RNG | None, context: EvalContext) -> list[Cell]:
    """Draws the call's seed, and returns its outputs."""
    draw = 0
    if rng is not None:
        draw = rng._take(1)
        call = call._replace(seed=rng._seed_of(draw))
    capture = _active.capture
    return run(call, context) if capture is None else capture._submit(call, rng, draw, context)
