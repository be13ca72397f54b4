"""Finds a program's questions about an object's class, in its bytecode."""

import dis
from functools import lru_cache
from itertools import pairwise
from types import CodeType


@lru_cache(maxsize=256)
def asks_for_class(code: CodeType, offset: int) -> bool:
    """Whether that instruction is `isinstance(...)`, `x.__class__` or a `case` with a class."""
    earlier = [it for it in dis.get_instructions(code) if it.offset <= offset]
    if earlier[-1].opname in ("LOAD_ATTR", "MATCH_CLASS"):
        return True
    # In the source, a call starts where its function's name does.
    return any(
        it.opname in ("LOAD_GLOBAL", "LOAD_NAME")
        and it.argval == "isinstance"
        and _start(it) == _start(earlier[-1])
        for it in earlier
    )


@lru_cache(maxsize=256)
def asks_for_type(code: CodeType, offset: int) -> bool:
    """Whether `type(x)` comes after that call, and `x` is the variable that takes its result."""
    later = [it for it in dis.get_instructions(code) if it.offset > offset]
    stores = [it for it in later[:2] if it.opname.startswith(("STORE_FAST", "STORE_DEREF"))]
    return bool(stores) and any(
        (first.opname, first.argval) == ("LOAD_GLOBAL", "type")
        and second.argval == _variable(stores[0])
        for first, second in pairwise(later)
    )


def _variable(store: dis.Instruction) -> object:
    """Since Python 3.13, one instruction may store a variable and load another."""
    return store.argval[0] if isinstance(store.argval, tuple) else store.argval


def _start(instruction: dis.Instruction) -> object:
    return (at := instruction.positions) and (at.lineno, at.col_offset)
