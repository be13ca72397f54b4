"""Tells Python's own questions about an object's class from those of native code."""

import dis
from functools import lru_cache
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


def _start(instruction: dis.Instruction) -> object:
    return (at := instruction.positions) and (at.lineno, at.col_offset)
