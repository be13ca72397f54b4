"""The native half of `emulated_kernels`: a block's scheduler, and the check of each access."""

import numpy as np
from emulated_kernels import (
    CONTEXT_SIZE,
    DIVERGED,
    NOTE,
    OUT_OF_BOUNDS,
    RACE,
    STACK_SIZE,
    STATE,
    TOO_MUCH_SHARED,
    UNWRITTEN,
)
from llvmlite import ir
from numba import types

from stoker._jit.compiling import inline
from stoker._jit.dialect import ATOMIC, I64, READ, primitive, record, span
from stoker._jit.records import DONE
from stoker._jit.system import call_address

_MANY, _ATOMICS = -1, -2  # in place of a thread
_get = types.ExternalFunction("getcontext", types.intc(types.int64))
_make = types.ExternalFunction("makecontext", types.void(types.int64, types.int64, types.intc))
_swap = types.ExternalFunction("swapcontext", types.intc(types.int64, types.int64))


@primitive(lambda: types.int64)
def _state_address(emit):
    module = emit.builder.module
    state = module.globals.get("stoker_state") or ir.GlobalVariable(module, I64, "stoker_state")
    return emit.builder.ptrtoint(state, I64)


@inline
def _state():
    return record(_state_address(), STATE)


@inline
def _context(number):
    """The one after the threads' is the scheduler's."""
    return _state().contexts + number * CONTEXT_SIZE


def run_block(x, y, fibre_address):
    state = _state()
    state.x, state.y, state.finished, state.first_epoch = x, y, 0, state.epoch
    for thread in range(state.threads):
        _get(_context(thread))
        words = span(
            _context(thread), 5, np.int64
        )  # flags, link, and the stack's start, flags, size
        words[1] = _context(state.threads)
        words[2], words[4] = state.stacks + thread * STACK_SIZE, STACK_SIZE
        _make(_context(thread), fibre_address, 0)
    while state.finished == 0:
        for thread in range(state.threads):
            state.thread = thread
            _swap(_context(state.threads), _context(thread))
        state.epoch += 1
    if state.finished < state.threads and state.fault == 0:
        state.fault = DIVERGED
    return DONE


def fibre(_, __, ___):
    if call_address(_state().kernel, _state_address(), 0, 0) != DONE:
        _state().fault = OUT_OF_BOUNDS
    _state().finished += 1
    return DONE


def barrier(_, __, ___):
    return np.int64(_swap(_context(_state().thread), _context(_state().threads)))


def shared(size, _, __):
    if size > _state().shared_size:
        _state().fault = TOO_MUCH_SHARED
    return _state().shared


@inline
def _clashes(state, other, epoch, me, is_shared):
    """Whether an earlier access is not ordered before this one."""
    is_other_block = not is_shared and 0 < epoch < state.first_epoch
    return (other != me and epoch == state.epoch) or (
        is_other_block and not me == other == _ATOMICS
    )


def access(address, size, kind):
    state = _state()
    is_shared = 0 <= address - state.shared < state.shared_size
    if not (is_shared or 0 <= address - state.output < state.output_size):
        return DONE
    first = address - state.shared if is_shared else state.shared_size + address - state.output
    notes = span(state.notes, state.shared_size + state.output_size, NOTE)
    me = _ATOMICS if kind == ATOMIC else state.thread
    for index in range(first, min(first + size, notes.size)):
        note = notes[index]
        if _clashes(state, note.writer, note.written, me, is_shared):
            state.fault = state.fault or RACE
        if is_shared and kind in (READ, ATOMIC) and note.written < state.first_epoch:
            state.fault = state.fault or UNWRITTEN
        if kind == READ:
            note.reader = _MANY if note.read == state.epoch and note.reader != me else me
            note.read = state.epoch
        else:
            if _clashes(state, note.reader, note.read, me, is_shared):
                state.fault = state.fault or RACE
            note.writer, note.written = me, state.epoch
    return DONE
