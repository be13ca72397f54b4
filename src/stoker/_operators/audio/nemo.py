"""The reader of NeMo's manifests."""

import hashlib
import os
from dataclasses import dataclass

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.lazy import lazy
from stoker._core.redaction import DIGESTS_AS_WRITTEN, redacted, unsigned
from stoker._core.schema import REQUIRED, no_effect, option
from stoker._formats import storage
from stoker._formats.audio.decoding import Excerpt, Sound, decode_location
from stoker._formats.audio.manifest import Entry, read_manifest
from stoker._operators.audio.decoding import SoundDecoding
from stoker._operators.readers.locations import LOCATIONS
from stoker._stream.reader import Reader


@dataclass(frozen=True)
class _Entries:
    entries: list[Entry]
    numbers: Array

    def __len__(self) -> int:
        return len(self.entries)

    @lazy
    def is_remote(self) -> bool:
        return any(storage.is_url(entry.path) for entry in self.entries)

    @property
    def durations(self) -> Array:
        """Not a number where the manifest has none."""
        return np.array([entry.duration or np.nan for entry in self.entries])

    def digest(self) -> str:
        digest, name = hashlib.sha256(), str if DIGESTS_AS_WRITTEN.get() else unsigned
        for path, offset, duration, text, _ in self.entries:
            digest.update(ascii((os.path.basename(name(path)), offset, duration, text)).encode())
        return digest.hexdigest()[:16]


class NemoAsr(Reader[_Entries], SoundDecoding, name="readers.nemo_asr"):
    """Reads and decodes the utterances in NeMo's manifests.

    Each entry has `audio_filepath`, and may have `text`, and `offset` and `duration` in seconds.
    Returns the signals, and then what the `read_` arguments ask for.
    """

    manifest_filepaths = option(LOCATIONS, REQUIRED, "The manifests: paths or URLs.")
    sample_rate = option(kinds.FLOAT, -1.0, "If positive, the rate to resample to.")
    downmix = option(kinds.BOOL, True, "Average the channels. Otherwise, give (time, channels).")
    min_duration = option(kinds.FLOAT, 0.0, "Leave out entries whose `duration` is shorter.")
    max_duration = option(kinds.FLOAT, 0.0, "If positive, leave out entries that are longer.")
    read_sample_rate = option(kinds.BOOL, True, "Return each signal's rate, after any resampling.")
    read_text = option(kinds.BOOL, True, "Return each transcript, as UTF-8.")
    read_idxs = option(
        kinds.BOOL, False, "Return each entry's number among those kept of its manifest."
    )
    normalize_text = no_effect(kinds.BOOL, False, "DALI has stopped using it too.")

    @property
    def output_count(self) -> int:
        return 1 + self.read_sample_rate + self.read_text + self.read_idxs

    def validate(self) -> None:
        Reader.validate(self)
        SoundDecoding.validate(self)
        if not self.manifest_filepaths:
            raise ValueError("`manifest_filepaths` is empty")

    def prepare(self, max_batch_size: int) -> None:
        self._working_folder, self._fetcher = os.getcwd(), storage.Fetcher()
        super().prepare(max_batch_size)

    def list_records(self) -> _Entries:
        entries: list[Entry] = []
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
        paths, settings = [redacted(entry.path) for entry in entries], self.decoder_settings()

        def calls_for(records: Array) -> list[storage.Call]:
            return [
                storage.Call(decode_location, (it.path, Excerpt(it.offset, it.duration), *settings))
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

        signals, rates = self.decoded(sound_of, np.array([self.sample_rate], np.float32), paths)
        outputs = [signals, *[Batch.of_array(rates)] * self.read_sample_rate]
        if self.read_text:
            texts = [np.frombuffer(entry.text.encode(), np.uint8) for entry in entries]
            outputs.append(Batch.of_samples(texts, "", paths))
        return *outputs, *[Batch.of_array(index.numbers[records, None])] * self.read_idxs
