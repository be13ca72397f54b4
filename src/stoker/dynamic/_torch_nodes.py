"""torchdata's nodes. They are not in `pytorch.nodes`, since that is imported under two names."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torchdata.nodes import BaseNode

from stoker._core.errors import suggestion
from stoker._device.driver import stream_handle
from stoker.dynamic import _readers
from stoker.dynamic._data import Batch, Tensor

State = dict[str, Any]


class Reader(BaseNode):
    """Yields a reader's epoch as dicts. Its state resumes in mid-epoch.

    As with `next_epoch`, the last batch runs on into the next epoch unless `pad_last_batch` is set.

    Parameters
    ----------
    reader_type
        One of the classes in `dynamic.readers`. Further keywords are for its constructor.
    batch_size
        None yields single samples.
    output_names
        The keys. By default, the reader's own names, or "data" and "label".
    """

    def __init__(
        self,
        reader_type: type[_readers.Reader],
        *,
        batch_size: int | None,
        output_names: Iterable[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self._reader = reader_type(**kwargs)
        self._epochs = _readers.Epochs(self._reader, batch_size)
        declared = self._epochs.declared
        count, usual = declared.output_count, declared.output_names or ("data", "label")
        self._names = list(usual[:count] if output_names is None else output_names)
        if isinstance(output_names, str) or not len(set(self._names)) == len(self._names) == count:
            raise ValueError(
                f"`output_names` must list {count} different names, got {output_names!r}"
            )

    def reset(self, initial_state: State | None = None) -> None:
        """Goes to that state, or to the next epoch if this one has begun."""
        super().reset(initial_state)
        if initial_state is None:
            self._epochs.begin()
        else:
            self._epochs.set_state(initial_state)

    def next(self) -> dict[str, Any]:
        outputs = self._epochs.take()
        listed = outputs.values() if isinstance(outputs, dict) else outputs
        return dict(zip(self._names, listed, strict=True))

    def get_state(self) -> State:
        return self._epochs.get_state()

    def get_metadata(self) -> dict[str, Any]:
        """The sizes of the data set and its shards, as `Pipeline.reader_meta` gives them."""
        return self._reader.get_metadata()


class _Follower(BaseNode):
    """A node whose only state is its source's."""

    def __init__(self, source: BaseNode) -> None:
        super().__init__()
        self._source = source

    def reset(self, initial_state: State | None = None) -> None:
        super().reset(initial_state)
        self._source.reset(initial_state)

    def get_state(self) -> State:
        return self._source.state_dict()


class DictMapper(_Follower):
    """Replaces the value at `key`, in each dict of `source`, with what `map_fn` makes of it."""

    def __init__(self, source: BaseNode, map_fn: Callable[[Any], Any], key: str = "data") -> None:
        super().__init__(source)
        self._function, self._key = map_fn, key

    def next(self) -> dict[str, Any]:
        item, key = next(self._source), self._key
        if key not in item:
            raise KeyError(f"the source has {list(item)}, not {key!r}.{suggestion(key, item)}")
        return {**item, key: self._function(item[key])}


class ToTorch(_Follower):
    """Turns each dict of `source` into a tuple of PyTorch's tensors, without a copy.

    Those on a GPU are ready for `output_stream`, by default the stream that is current then.
    """

    def __init__(self, source: BaseNode, output_stream: Any = None) -> None:
        super().__init__(source)
        self._stream = None if output_stream is None else stream_handle(output_stream)

    def next(self) -> tuple[torch.Tensor, ...]:
        return tuple(self._converted(name, data) for name, data in next(self._source).items())

    def _converted(self, name: str, data: Batch | Tensor) -> torch.Tensor:
        if not isinstance(data, Batch | Tensor):
            raise TypeError(f"output {name!r} must be a tensor or a batch, got {type(data)}")
        if isinstance(data, Batch) and len(shapes := dict.fromkeys(data.shape)) > 1:
            raise RuntimeError(
                f"output {name!r} cannot be one tensor: its samples have the shapes "
                f"{', '.join(map(str, shapes))}"
            )
        if self._stream is None or data.device.device_type == "cpu":
            return data.torch()
        return torch.from_dlpack(Tensor(data).__dlpack__(stream=self._stream))
