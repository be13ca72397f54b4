"""The reader of NeMo's manifests, which have a JSON object on each line."""

import hashlib
import json
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stoker._compute.files.plan import ReadFiles, SizeEstimate
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import PipelineError
from stoker._core.schema import REQUIRED, no_effect, option
from stoker._features.audio.decoders import SoundDecoding
from stoker._features.audio.formats.decoding import Excerpt, Sound, decode_location
from stoker._io import storage
from stoker._io.packed import PathTable
from stoker._io.text import as_file_name, blocks_of_lines, check_nesting, is_file_name
from stoker._operators.readers.base import LOCATIONS
from stoker._stream.reader import ReaderOperator
from stoker._util.lazy import lazy
from stoker._util.redaction import DIGESTS_AS_WRITTEN, redacted, unsigned


class Utterance(NamedTuple):
    path: str
    offset: float
    duration: float  # zero if it is not given
    text: str
    line: int


def read_manifest(location: str, working_folder: str) -> list[Utterance]:
    """Returns a manifest's entries.

    Relative paths are taken from the manifest's folder or, failing that, the working one.
    """
    entries = [_entry(fields, location, line) for line, fields in _objects(location)]
    if not entries:
        raise ValueError(f"{location} has no entries")
    is_relative = (e for e in entries if storage.join("/any", e.path) != e.path)
    first, root = next(is_relative, None), storage.parent(location)
    if first is not None and not storage.is_url(location):
        name = first.path
        if os.sep == "/" and not any(
            os.path.exists(f"{at}/{name}") for at in (root, working_folder)
        ):
            entries = [entry._replace(path=entry.path.replace("\\", "/")) for entry in entries]
            name = name.replace("\\", "/")
        beside, here = (os.path.realpath(os.path.join(at, name)) for at in (root, working_folder))
        if beside != here and os.path.exists(here):
            if os.path.exists(beside):
                raise ValueError(f"{location}, line {first.line}: {name} may be {beside} or {here}")
            root = working_folder
    return [entry._replace(path=storage.join(root, entry.path)) for entry in entries]


def _objects(location: str) -> Iterator[tuple[int, Any]]:
    """Yields each JSON object with its line number. As in DALI, one may span several lines."""
    text, decoder = "".join(blocks_of_lines(location)), json.JSONDecoder()
    try:
        check_nesting(text)
    except ValueError as error:
        raise ValueError(f"{location}: {error}") from None
    position, line = 0, 1
    while (start := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
        line += text.count("\n", position, start)
        try:
            fields, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is nested too deeply")
            raise ValueError(
                f"{location}, line {line}: the JSON is cut short or damaged: {cause}"
            ) from None
        yield from ((line, item) for item in (fields if isinstance(fields, list) else [fields]))
        line += text.count("\n", start, position)


def _entry(fields: Any, location: str, line: int) -> Utterance:
    where = f"{location}, line {line}"
    path = fields.get("audio_filepath") if isinstance(fields, dict) else None
    if not isinstance(path, str) or not is_file_name(path):
        raise ValueError(f"{where}: an entry must be an object with an `audio_filepath`")
    text = "" if fields.get("text") is None else fields["text"]
    if not isinstance(text, str):
        raise ValueError(f"{where}: `text` must be a string, got {text!r}")
    if any("\ud800" <= letter <= "\udfff" for letter in ("" if text.isascii() else text)):
        raise ValueError(f"{where}: `text` is not UTF-8; save the manifest in that encoding")
    offset, duration = (
        _seconds(fields.get(key), f"{where}: `{key}`") for key in ("offset", "duration")
    )
    return Utterance(as_file_name(path), offset, duration, text, line)


def _seconds(value: Any, subject: str) -> float:
    try:
        if 0 <= (seconds := float(value or 0)) < math.inf:
            return seconds
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{subject} must be a number of seconds, got {value!r}")


@dataclass(frozen=True)
class _Entries:
    entries: list[Utterance]
    numbers: Array

    def __len__(self) -> int:
        return len(self.entries)

    @lazy
    def is_remote(self) -> bool:
        return any(storage.is_url(entry.path) for entry in self.entries)

    @lazy
    def has_excerpts(self) -> bool:
        """Whether entries may be parts of long files, which must then not be read whole."""
        return any(entry.offset for entry in self.entries)

    @property
    def durations(self) -> Array:
        """Each entry's duration in seconds; NaN where the manifest has none."""
        return np.array([entry.duration or np.nan for entry in self.entries])

    def digest(self) -> str:
        digest, name = hashlib.sha256(), str if DIGESTS_AS_WRITTEN.get() else unsigned
        for path, offset, duration, text, _ in self.entries:
            digest.update(ascii((os.path.basename(name(path)), offset, duration, text)).encode())
        return digest.hexdigest()[:16]


class NemoAsr(ReaderOperator[_Entries], SoundDecoding, name="readers.nemo_asr"):
    """Reads and decodes the utterances in NeMo's manifests.

    Each entry has `audio_filepath`, and may have `text`, and `offset` and `duration` in seconds.
    Returns the signals, and then what the `read_` arguments ask for.
    """

    manifest_filepaths = option(LOCATIONS, REQUIRED, "The manifests: paths or URLs.")
    sample_rate = option(argtypes.FLOAT, -1.0, "If positive, the rate to resample to.")
    downmix = option(argtypes.BOOL, True, "Average the channels. Otherwise, give (time, channels).")
    min_duration = option(argtypes.FLOAT, 0.0, "Leave out entries whose `duration` is shorter.")
    max_duration = option(argtypes.FLOAT, 0.0, "If positive, leave out entries that are longer.")
    read_sample_rate = option(
        argtypes.BOOL, True, "Return each signal's rate, after any resampling."
    )
    read_text = option(argtypes.BOOL, True, "Return each transcript, as UTF-8.")
    read_idxs = option(
        argtypes.BOOL, False, "Return each entry's number among those kept of its manifest."
    )
    normalize_text = no_effect(argtypes.BOOL, False, "DALI has stopped using it too.")

    @property
    def output_count(self) -> int:
        return 1 + self.read_sample_rate + self.read_text + self.read_idxs

    def validate(self) -> None:
        ReaderOperator.validate(self)
        SoundDecoding.validate(self)
        if not self.manifest_filepaths:
            raise ValueError("`manifest_filepaths` is empty")

    def prepare(self, max_batch_size: int) -> None:
        self._working_folder, self._fetcher = os.getcwd(), storage.Fetcher()
        self._estimate = SizeEstimate()
        super().prepare(max_batch_size)

    def list_records(self) -> _Entries:
        entries: list[Utterance] = []
        numbers: list[int] = []
        least, most = self.min_duration, self.max_duration if self.max_duration > 0 else np.inf
        for location in self.manifest_filepaths:
            listed = read_manifest(
                storage.join(self._working_folder, location), self._working_folder
            )
            if least > 0 or most < np.inf:
                for entry in (entry for entry in listed if not entry.duration):
                    raise ValueError(f"{location}, line {entry.line}: no `duration` to select by")
            listed = [entry for entry in listed if least <= entry.duration <= most]
            entries += listed
            numbers += range(len(listed))
        if not entries:
            raise ValueError(f"no entry lasts from {least:g} to {most:g} s")
        return _Entries(entries, np.array(numbers))

    def read(self, index: _Entries, records: Array) -> tuple[Value, ...]:
        entries = [index.entries[record] for record in records]
        paths, wanted = (
            [redacted(it.path) for it in entries],
            np.array([self.sample_rate], np.float32),
        )
        native = None
        if not (index.is_remote or index.has_excerpts):
            table = PathTable.of_names([entry.path for entry in entries])
            files = ReadFiles(table.select(np.arange(len(table)), "."), self._estimate)
            durations = np.array([entry.duration for entry in entries])
            with suppress(PipelineError):  # the libraries will meet the fault too, and explain it
                native = self.decoded_natively(files, np.zeros(1), durations, wanted)
        signals, rates = native or self._decoded_by_libraries(index, records, wanted, paths)
        outputs = [signals, *[HostBatch.of_array(rates)] * self.read_sample_rate]
        if self.read_text:
            texts = [np.frombuffer(entry.text.encode(), np.uint8) for entry in entries]
            outputs.append(HostBatch.of_samples(texts, "", paths))
        return *outputs, *[HostBatch.of_array(index.numbers[records, None])] * self.read_idxs

    def _decoded_by_libraries(
        self, index: _Entries, records: Array, wanted: Array, paths: list[str]
    ) -> tuple[Value, Array]:
        settings = self.decoder_settings()

        def calls_for(records: Array) -> list[storage.RemoteCall]:
            return [
                storage.RemoteCall(
                    decode_location, (it.path, Excerpt(it.offset, it.duration), *settings)
                )
                for it in map(index.entries.__getitem__, records.tolist())
            ]

        calls, fetched = calls_for(records), None
        if index.is_remote:  # decoding goes ahead too, since it finds which bytes an excerpt needs
            fetched = self._fetcher.fetch(calls, len(calls), lambda n: calls_for(self.upcoming(n)))

        def sound_of(sample: int) -> Sound:
            call = calls[sample]
            sound = call.function(*call.arguments) if fetched is None else fetched[call]
            if isinstance(sound, Exception):
                raise sound
            return sound

        return self.decoded(sound_of, wanted, paths)
