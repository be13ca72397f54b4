"""The part of a pipeline that gathers its graph."""

import threading
from contextvars import Token
from typing import Any, Self, cast

from stoker._engine.engine import Engine
from stoker._graph.nodes import DEFINITION, DataNode, Definition, Node, as_node
from stoker.pipeline._outputs import listed
from stoker.pipeline._settings import Settings


class _Stack(threading.local):
    def __init__(self) -> None:
        self.entries: list[tuple[Defining | None, Token[Definition | None]]] = []


_defining = _Stack()


class Defining(Settings):
    _definition: Definition
    _graph_outputs: list[DataNode]
    _preserved: list[Node]
    _running: Engine | None

    @classmethod
    def current(cls) -> Self | None:
        """The pipeline whose `with` block or definition is running on this thread."""
        return cast("Self | None", _defining.entries[-1][0]) if _defining.entries else None

    @classmethod
    def push_current(cls, pipeline: "Defining | None") -> Self | None:
        """Makes a pipeline current until `pop_current`, and returns the one that was."""
        previous = cls.current()
        definition = None if pipeline is None else pipeline._definition
        _defining.entries.append((pipeline, DEFINITION.set(definition)))
        return previous

    @staticmethod
    def pop_current() -> None:
        """Undoes the last `push_current`."""
        if not _defining.entries:
            raise RuntimeError("no pipeline is current; `pop_current` must follow `push_current`")
        DEFINITION.reset(_defining.entries.pop()[1])

    def __enter__(self) -> Self:
        Defining.push_current(self)
        return self

    def __exit__(self, *exception: object) -> None:
        """Stops any threads. The pipeline stays usable, since DALI programs define it in `with`."""
        Defining.pop_current()
        if self._running is not None:
            self._running.suspend()

    def set_outputs(self, *output_data_nodes: Any) -> None:
        """Sets what `run` returns: operators' outputs, numbers or arrays."""
        if self._running is not None:
            raise RuntimeError("the outputs cannot change once the pipeline is built")
        self._graph_outputs = [
            self._definition.within(None, as_node(value, "each output"))
            for value in output_data_nodes
        ]

    def add_sink(self, edge: DataNode) -> None:
        """Has the operator behind `edge` run in each iteration, though no output needs it."""
        if not isinstance(edge, DataNode):
            raise TypeError(f"`edge` must be an operator's output, got {type(edge).__name__}")
        if self._running is not None:
            raise RuntimeError("a sink cannot be added once the pipeline is built")
        self._preserved.append(edge._node)

    def define_graph(self) -> Any:
        """A subclass calls operators here and returns the outputs. `build` calls it once."""
        raise NotImplementedError

    def iter_setup(self) -> None:
        """A subclass may call `feed_input` here, or end the epoch by raising StopIteration.

        It is called before each batch is started, so it runs ahead of `run` by the queue's depth.
        """

    def _overrides(self, method: str) -> bool:
        return getattr(getattr(self, method), "__func__", None) is not getattr(Defining, method)

    def _define(self) -> None:
        """Completes the graph."""
        if not self._graph_outputs and self._overrides("define_graph"):
            Defining.push_current(self)
            try:
                self.set_outputs(*listed(self.define_graph()))
            finally:
                Defining.pop_current()
        if not self._graph_outputs:
            raise RuntimeError("the pipeline has no outputs; return them, or call `set_outputs`")
