"""The reader of WebDataset's tar archives."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.errors import suggestion
from stoker._core.schema import REQUIRED, option
from stoker._device.text import TEXT_LAYOUT
from stoker._features.containers.base import ArchiveReader, Records, RecordSources, joined
from stoker._features.containers.formats import webdataset
from stoker._features.containers.formats.archives import Archive, IndexFile, open_archives
from stoker._features.containers.plans import ReadRanges
from stoker._io.index_cache import compact
from stoker._operators.readers.base import LOCATIONS, require_records

_BEHAVIOURS = argtypes.one_of("empty", "skip", "error")
_TEXT = re.compile(r"(^|\.)(txt|text|caption|json)$", re.IGNORECASE)
_OTHER_CASE, _SAME_CASE = 1, 2  # how well an extension matches; 0 is not at all


def _behaviour(value: Any) -> str:
    return _BEHAVIOURS.parse(argtypes.TEXT.parse(value).lower() or "empty")


class _Samples(Records):
    """The samples of WebDataset archives. A missing component has offset 0, as only headers do."""

    def __init__(
        self,
        names: Sequence[str],
        archives: Sequence[Archive],
        outputs: Sequence[str],
        is_exact: bool,
        needs_each: bool,
        skips: bool,
        has_index_files: bool,
    ) -> None:
        """`needs_each` refuses an output that no archive has any file for."""
        self._outputs = outputs
        self._members = [webdataset.MemberNames(archive.arrays) for archive in archives]
        self._kept: list[Array | None] = []  # the samples' numbers, if some are skipped
        present = sorted({it for members in self._members for it in members.extensions} - {""})
        wanted = _taken_by(outputs, present, is_exact)
        for output, extensions in zip(outputs, wanted, strict=True):
            if needs_each and present and not extensions:
                raise ValueError(
                    f"`ext` has {output!r}, but the extensions in {names[0]}"
                    f"{' and the rest' * (len(names) > 1)} are {present[:50]}."
                    f"{suggestion(output, present)}"
                )
        chosen = []
        for name, archive, members in zip(names, archives, self._members, strict=True):
            matches = np.array([[each.get(it, 0) for it in members.extensions] for each in wanted])
            _refuse_repeats(name, archive.arrays, members, matches.max(axis=0) > 0)
            arrays = _by_output(archive.arrays, matches)
            is_whole = arrays["starts"].all(axis=1) if skips else np.True_
            self._kept.append(None if is_whole.all() else compact(np.flatnonzero(is_whole)))
            if not is_whole.all():
                arrays = {key: array[is_whole] for key, array in arrays.items()}
            chosen.append(archive._replace(arrays=arrays))
        super().__init__(names, chosen, checks_tar_headers=has_index_files)
        self._codes = joined(chosen, "codes")

    def source(self, record: int, output: int) -> str:
        archive, sample = self.locate(record)
        name, members, kept = self.names[archive], self._members[archive], self._kept[archive]
        stem = members.stem(sample if kept is None else int(kept[sample]))
        if (start := self.starts[record, output]) == 0:
            return f"{name}: {stem or f'sample {sample}'} has no {self._outputs[output]}"
        return (
            f"{name}:{start}:{stem and f'{stem}.{members.extensions[self._codes[record, output]]}'}"
        )


def _taken_by(
    outputs: Sequence[str], present: Sequence[str], is_exact: bool
) -> list[dict[str, int]]:
    """Returns how well each extension matches each output.

    Unless `is_exact`, an extension in another case matches too, if no output asks for it as it is.
    """
    asked = [set(output.split(";")) for output in outputs]
    free = [] if is_exact else [it for it in present if not any(it in each for each in asked)]
    return [
        {it: _OTHER_CASE for it in free if it.lower() in map(str.lower, each)}
        | dict.fromkeys(each.intersection(present), _SAME_CASE)
        for each in asked
    ]


def _refuse_repeats(
    name: str, components: dict[str, Array], members: webdataset.MemberNames, is_wanted: Array
) -> None:
    """Refuses two files of one name, which may be two samples, or two versions of one."""
    codes, count = components["codes"], len(members.extensions)
    pairs = np.sort(((np.cumsum(components["opens"]) - 1) * count + codes)[is_wanted.take(codes)])
    if len(repeats := pairs[1:][pairs[1:] == pairs[:-1]]):
        sample, code = divmod(int(repeats[0]), count)
        stem = members.stem(sample) or f"sample {sample}'s "
        raise ValueError(
            f"{name} has {stem}.{members.extensions[code]} twice; write it again with a key of its "
            "own for each sample"
        )


def _by_output(components: dict[str, Array], matches: Array) -> dict[str, Array]:
    """A row for each sample, with its first component that best `matches` each output."""
    samples = np.cumsum(components["opens"]) - 1
    shape = np.count_nonzero(components["opens"]), len(matches)
    arrays = {
        name: np.zeros(shape, components[name].dtype) for name in ("starts", "sizes", "codes")
    }
    for output, match in product(range(len(matches)), (_OTHER_CASE, _SAME_CASE)):
        indices = np.flatnonzero((matches[output] == match).take(components["codes"]))
        rows = samples[indices]
        if (rows[1:] == rows[:-1]).any():
            rows, firsts = np.unique(rows, return_index=True)
            indices = indices[firsts]
        for name, array in arrays.items():
            array[:, output][rows] = components[name][indices]
    return arrays


class Webdataset(ArchiveReader[_Samples], name="readers.webdataset"):
    """Reads tar archives, in which the files with the same stem form a sample.

    Returns a vector for each item of `ext`. Hidden files, and those without an extension, are left
    out. Archives may be compressed with gzip, bzip2, xz or Zstandard.
    """

    paths = option(LOCATIONS, REQUIRED, "The archives, as paths or URLs.")
    index_paths = option(
        LOCATIONS, None, "An index for each archive. Without them the archives are scanned, once."
    )
    ext = option(
        argtypes.TEXTS,
        REQUIRED,
        "For each output, the extensions that it takes, parted by semicolons. An extension is all "
        "that follows the first dot of a file's own name.",
    )
    case_sensitive_extensions = option(argtypes.BOOL, False, "Tell `jpg` from `JPG`.")
    dtypes = option(
        argtypes.list_of(argtypes.ELEMENT_TYPE),
        None,
        "For each output, the type that its bytes hold; UINT8 by default.",
    )
    missing_component_behavior = option(
        argtypes.ArgType(_BEHAVIOURS.label, _behaviour),
        "empty",
        "If a sample has no file for an output: give an empty vector, leave the sample out, or "
        "refuse the data set. Unless 'empty' is given, an output that no sample has is refused.",
    )

    @property
    def archive_names(self) -> list[str]:
        return self.paths

    @property
    def output_count(self) -> int:
        return len(self.ext)

    def validate(self) -> None:
        super().validate()
        self.require_one_each("index_paths")
        if not self.ext:
            raise ValueError("`ext` is empty")
        self._types = self.dtypes or [np.dtype(np.uint8)] * len(self.ext)
        self._are_text = [all(map(_TEXT.search, it.split(";"))) for it in self.ext]
        if len(self._types) != len(self.ext):
            raise ValueError(f"got {len(self._types)} `dtypes` for {len(self.ext)} items of `ext`")

    def list_records(self) -> _Samples:
        indexes = [IndexFile(it, webdataset.read_index) for it in self.absolute(self.index_paths)]
        behaviour = self.missing_component_behavior
        samples = _Samples(
            self.paths,
            open_archives(webdataset.FORMAT, self.absolute(self.paths), indexes),
            self.ext,
            self.case_sensitive_extensions,
            needs_each=behaviour != "empty" or "missing_component_behavior" not in self.given,
            skips=behaviour == "skip",
            has_index_files=bool(indexes),
        )
        if behaviour == "error" and not samples.starts.all():
            raise ValueError(samples.source(*divmod(int(samples.starts.argmin()), len(self.ext))))
        return samples

    def read(self, index: _Samples, records: Array) -> tuple[Value, ...]:
        wanted, fetched = self.fetch(index, records)
        outputs = tuple(
            ReadRanges(index.files, ranges, fetched, RecordSources(index, records, output), dtype)
            for output, (ranges, dtype) in enumerate(zip(wanted, self._types, strict=True))
        )
        for plan, is_text in zip(outputs, self._are_text, strict=True):
            if is_text:
                plan.layout = TEXT_LAYOUT
            if plan.dtype.itemsize > 1:
                _require_whole_elements(plan)
        return outputs


def _require_whole_elements(plan: ReadRanges) -> None:
    require_records(
        plan.sizes % plan.dtype.itemsize == 0,
        plan.sources,
        lambda i: f"its {plan.sizes[i]} bytes are not a whole number of {plan.dtype} elements",
    )
