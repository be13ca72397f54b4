"""Turns the fields of earlier versions of saved states into today's."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from stoker._stream.groups import Runs
from stoker._stream.order import RecordOrder, Shuffle

Fields = dict[str, Any]


def in_envelope(saved: Any) -> Any:
    """Gives an envelope to the two states that had none in version 1."""
    if isinstance(saved, str) and (found := re.fullmatch(r"stoker-rng-1:(\d+):(\d+)", saved)):
        return {"format": "stoker-rng", "version": 1, "seed": int(found[1]), "draws": int(found[2])}
    if isinstance(saved, Mapping) and saved.keys() == {"reader", "end", "batch_size"}:
        return {"format": "stoker-node", "version": 1, **saved}
    return saved


def first_order(order: RecordOrder) -> RecordOrder:
    """Returns a lone reader's order as it was when its pipeline was serialised in version 1."""
    if order.own_groups is None or "block" not in order.open_choices:
        return order
    order = replace(order, open_choices=order.open_choices - {"block"})
    is_remote = isinstance(order.own_groups, Runs)
    return replace(order, block=8) if is_remote else replace(order, groups=order.own_groups)


def _order(data: str, order: str, seed: int | None = None) -> Fields:
    """Version 1 has only a description, from which the choices in it are read."""
    seeds, blocks = re.findall(r"seed (-?\d+)", order), re.findall(r"blocks of (\d+)", order)
    return {
        "data": data,
        "contents": None,
        "order": order,
        "seed": int(seeds[0]) if seeds else None if "given order" in order else seed,
        "shuffle": next((it for it in Shuffle if it.value in order), Shuffle.NONE).value,
        "block": int(blocks[0]) if blocks else 1,
    }


def _fingerprint(text: str) -> Fields:
    data, order = text.split(", ", 1)
    return _order(data, order)


def _checkpoint(old: Fields) -> Fields:
    return old | {"readers": list(map(_fingerprint, old["readers"])), "shard": 0}


def _loader(old: Fields) -> Fields:
    lead = _order(old["data"], old["order"], old["order_seed"]) if old["order"] else None
    split = dict(zip(("ranks", "run"), old["deal"], strict=True))
    unknown = dict.fromkeys(("others", "stride", "drawn"))
    return old | unknown | {"seed": old["pipeline_seed"], "lead": lead, "split": split}


def _reader(old: Fields) -> Fields:
    return old | {"order": old["records"] and _fingerprint(old["records"])}


FROM_VERSION_1: dict[str, Callable[[Fields], Fields]] = {
    "stoker-checkpoint": _checkpoint,
    "stoker-loader": _loader,
    "stoker-reader": _reader,
    "stoker-node": dict,
    "stoker-rng": dict,
    "stoker-dynamic-checkpoint": dict,
}
