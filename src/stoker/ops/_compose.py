"""Operators chained into one."""

from collections.abc import Callable, Iterable
from typing import Any

from stoker._graph.nodes import current_definition


class Compose:
    """Calls `op_list` in order, each on what the one before it returned.

    Keywords go to the first. A tuple that one returns becomes several inputs of the next.
    """

    def __init__(self, op_list: Iterable[Callable[..., Any]]) -> None:
        self._steps = list(op_list)
        if not self._steps:
            raise ValueError("ops.Compose: `op_list` is empty")
        for step in self._steps:
            if isinstance(step, type) or not callable(step):
                raise TypeError(
                    f"ops.Compose: `op_list` takes objects such as `ops.Flip()`, got {step!r}"
                )

    def __call__(self, *inputs: Any, **keywords: Any) -> Any:
        for step in self._steps:
            result = current_definition().convert(step)(*inputs, **keywords)
            inputs, keywords = result if isinstance(result, tuple) else (result,), {}
        return result
