"""Tells from their names whether files or folders belong to different splits of a data set."""

import re
from collections.abc import Iterable, Sequence

# Hugging Face's words for each split.
_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "dev", "val"], "validation"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}
_WORDS = "|".join(_SPLITS)
_CAMEL = r"(?<=[a-z])(?=[A-Z])"  # as in "trainA"; and "=" is in partitions such as "split=test"
_WITHIN = re.compile(
    rf"(?:(?<![^-._= 0-9])|{_CAMEL})((?i:{_WORDS}))(?:(?![^-._ 0-9])|{_CAMEL})", re.ASCII
)
_ALONE = re.compile(rf"({_WORDS})[-._ ]?(set|data|images|imgs|[0-9]+)?", re.IGNORECASE)
_SHARD = re.compile(r"(\w+(?:\.\w+)*)-[0-9]{5}-of-[0-9]{5}")


def splits_of_files(names: Iterable[str]) -> list[str]:
    """Returns the splits, by Hugging Face's rules: from shards' names, folders or files' names."""
    paths = [name.split("/") for name in names]
    shards = {found[1] for path in paths if (found := _SHARD.match(path[-1]))}
    outermost = {split for path in paths for split in _splits_in(path)[:1]}
    readings = [outermost, {*_splits_in(path[-1] for path in paths)}, shards]
    if not all(map(_splits_in, paths)):  # as "data.parquet" beside "test.parquet"
        readings.append(outermost | {"train"})
    return sorted(next((splits for splits in readings if len(splits) > 1), outermost))


def split_folders(names: Sequence[str]) -> list[str]:
    """Returns the folders that seem to be splits. A lone `train` among others is a class."""
    plain = [name for name in names if _ALONE.fullmatch(name)]
    if len(plain) > 1 or len(plain) == len(names):
        return plain
    likely = [name for name in names if _WITHIN.search(name)]
    return likely if len({*_splits_in(likely)}) > 1 and 2 * len(likely) > len(names) else []


def _splits_in(names: Iterable[str]) -> list[str]:
    return [_SPLITS[found[1].lower()] for name in names if (found := _WITHIN.search(name))]
