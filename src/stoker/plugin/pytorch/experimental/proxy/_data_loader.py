"""The DataLoader that keeps a server's pipeline ahead of the loop."""

from collections import deque
from typing import Any, Self

import torch

from stoker.plugin.pytorch.experimental.proxy._server import DALIServer


class DataLoader(torch.utils.data.DataLoader):
    """PyTorch's DataLoader, with a server before its arguments. It yields the server's tensors.

    As many batches are under way in the pipeline as its `prefetch_queue_depth` allows.
    """

    def __init__(self, dali_server: DALIServer, *args: Any, **kwargs: Any) -> None:
        if not isinstance(dali_server, DALIServer):
            raise TypeError(f"the first argument must be a DALIServer, got {dali_server!r}")
        super().__init__(*args, **kwargs)
        self.dali_server = dali_server

    def ensure_server_listening(self) -> None:
        """Has no effect: a server is always ready."""

    def __iter__(self) -> "_Batches":
        return _Batches(self.dali_server, super().__iter__())


class _Batches:
    """A step that fails does so in its turn, and the next one works."""

    def __init__(self, server: DALIServer, collated: Any) -> None:
        self._server, self._collated = server, collated
        self._ahead: deque[tuple[Any, Exception | None]] = deque()
        self._has_ended = False

    def __len__(self) -> int:
        return len(self._collated)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        self._look_ahead()
        if not self._ahead:
            raise StopIteration
        batch, error = self._ahead.popleft()
        if error is not None:
            try:
                raise error
            finally:
                del error  # or the traceback would form a cycle that holds the workers
        return self._server.produce_data(batch)

    def _look_ahead(self) -> None:
        depth = self._server._handle.depth
        # After an error the workers may be dead, and asking them again would mean a long wait.
        while len(self._ahead) <= depth and not any(error for _, error in self._ahead):
            if self._has_ended:
                return
            try:
                batch = next(self._collated)
            except StopIteration:
                self._has_ended = True
            except Exception as error:
                self._ahead.append((None, error))
            else:
                self._server._submit(batch)
                self._ahead.append((batch, None))
