"""The part of a pipeline that saves and loads its graph."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stoker._engine.engine import Engine
from stoker._formats.saving import write_atomically
from stoker._graph import serialisation
from stoker._graph.dot import to_dot
from stoker.pipeline._defining import Defining
from stoker.pipeline._outputs import listed

FilePath = str | os.PathLike[str]

_DALI_STARTS = (b"\x08", b"\x10")  # the number of threads or, without that, the batch size


class Saving(Defining):
    def build(self) -> None:
        raise NotImplementedError

    @property
    def _engine(self) -> Engine:
        self.build()
        assert self._running is not None
        return self._running

    def _saved_settings(self) -> dict[str, Any]:
        """`Pipeline`'s arguments."""
        raise NotImplementedError

    def serialize(
        self, define_graph: Callable[[], Any] | None = None, filename: FilePath | None = None
    ) -> bytes:
        """The graph and its settings, without its state. With a file name, also saves it there."""
        if define_graph is not None:
            if self._graph_outputs:
                raise RuntimeError("`define_graph` cannot be given for a pipeline that has outputs")
            with self:
                self.set_outputs(*listed(define_graph()))
        self._define()
        graph = serialisation.Graph(self._graph_outputs, self._preserved, self._saved_settings())
        saved = serialisation.dumps(graph)
        if filename is not None:
            write_atomically(Path(filename), saved)
        return saved

    def deserialize_and_build(self, serialized_pipeline: bytes | str) -> None:
        """Takes the graph from what `serialize` returned, and keeps this pipeline's settings."""
        self._build_from(load_graph(serialized_pipeline, None))

    def _build_from(self, graph: serialisation.Graph) -> None:
        self.set_outputs(*graph.outputs)
        self._preserved[:] = graph.preserved
        self.build()

    def save_graph_to_dot_file(
        self,
        filename: FilePath,
        show_tensors: bool = False,
        show_ids: Any = None,
        use_colors: bool = False,
    ) -> None:
        """Writes the graph, as it was defined, for Graphviz. `show_ids` has no effect."""
        text = to_dot(self._engine.program.nodes, self._graph_outputs, show_tensors, use_colors)
        Path(filename).write_text(text, "utf-8")


def load_graph(text: bytes | str | None, filename: FilePath | None) -> serialisation.Graph:
    if filename is None:
        return _graph_of(text or b"")
    try:
        return _graph_of(Path(filename).read_bytes())
    except RuntimeError as error:
        raise RuntimeError(f"{os.fspath(filename)}: {error}") from None


def _graph_of(text: bytes | str) -> serialisation.Graph:
    if isinstance(text, str) or text[:1] not in _DALI_STARTS:
        return serialisation.loads(text)
    from stoker.pipeline._from_dali import graph_of

    try:
        return graph_of(bytes(text))
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise RuntimeError(f"DALI's serialised pipeline cannot be loaded: {error}") from None
