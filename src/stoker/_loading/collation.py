"""What one step of a loader hands to the loop."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stoker._core.arrays import Array
from stoker._core.batch import Batch, Stored
from stoker._loading import export

EXTRAS = ("valid", "index", "source", "shapes")


class Collation:
    def __init__(
        self,
        count: int,
        names: Sequence[str] | None,
        framework: str | Callable[[Any], Any],
        ragged: Mapping[str | int, str | float] | None,
        extras: Sequence[str],
    ) -> None:
        if isinstance(names, str) or (names is not None and len(set(names)) != count):
            raise ValueError(f"`output_map` must list {count} different names, got {names!r}")
        self._is_named = names is not None
        self._keys: list[str | int] = list(range(count) if names is None else names)
        self._convert, self._ragged = export.converter(framework), dict(ragged or {})
        self.extras = [extras] if isinstance(extras, str) else list(extras)
        for key, how in self._ragged.items():
            if key not in self._keys:
                raise ValueError(f"`ragged` has {key!r}, but the outputs are {self._keys}")
            if isinstance(how, str) and how not in ("list", "pad"):
                raise ValueError(f"`ragged` takes 'list', 'pad' or a number, got {how!r}")
        for extra in self.extras:
            if extra not in EXTRAS or extra in self._keys:
                raise ValueError(f"`extras` are among {EXTRAS} and no output's name, got {extra!r}")

    def collate(self, batches: Sequence[Stored], valid: Array | None, records: Array | None) -> Any:
        outputs = dict(zip(self._keys, batches, strict=True))
        step: dict[str | int, Any] = {key: self._output(key, b) for key, b in outputs.items()}
        for extra in self.extras:
            if extra == "source":
                named = next((b for b in batches if b.sources is not None), batches[0])
                step[extra] = list(map(named.source_of, range(len(named))))
            elif extra == "shapes":
                step[extra] = {key: self._tensor(outputs[key].shapes) for key in self._ragged}
            else:
                step[extra] = self._tensor(valid if extra == "valid" else records)
        if self._is_named:
            return step
        return step[0] if len(step) == 1 else tuple(step.values())

    def _tensor(self, array: Any) -> Any:
        return self._convert(Batch.of_array(array).copy().array())  # some frameworks need alignment

    def _output(self, key: str | int, batch: Stored) -> Any:
        how = self._ragged.get(key)
        if how == "list":
            return list(map(self._convert, export.as_list(batch)))
        try:
            if how is None:
                array = export.as_one(batch)
            else:
                array = export.as_padded(batch, 0 if isinstance(how, str) else how)
        except ValueError as error:
            advice = f"; see `ragged={{{key!r}: ...}}`" if how is None else ""
            raise RuntimeError(f"output {key!r} cannot be one tensor: {error}{advice}") from None
        return self._convert(array)
