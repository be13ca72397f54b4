"""Whisper's and Kaldi's features, from FLAC files, against their own libraries."""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

import stoker
from stoker import fn

BATCH, RATE, FILES = 16, 16000, 64
Start = Callable[[], Callable[[], Any]]


def write_utterances(data: Path, folder: Path, least: float, most: float) -> None:
    """Writes files of real speech that last from `least` to `most` seconds."""
    speech = np.concatenate([soundfile.read(it)[0] for it in sorted(data.glob("speech/*.flac"))])
    folder.mkdir()
    for number, seconds in enumerate(np.random.default_rng(0).uniform(least, most, FILES)):
        signal = np.resize(np.roll(speech, 5000 * number), int(seconds * RATE))
        soundfile.write(folder / f"{number}.flac", signal, RATE)


def ours(folder: Path, features: Callable[[Any], Any]) -> Callable[[], Any]:
    @stoker.pipeline_def(batch_size=BATCH, num_threads=2)
    def graph() -> Any:
        files, _ = fn.readers.file(file_root=folder, file_filters="*.flac")
        audio, _ = fn.decoders.audio(files, sample_rate=RATE)
        return features(audio)

    loader = stoker.Loader(graph(), ["features"], framework="torch", ragged={"features": "pad"})
    return itertools.chain.from_iterable(itertools.repeat(loader)).__next__


def theirs(folder: Path, make_extractor: Callable[[], Callable[[Any], Any]]) -> Callable[[], Any]:
    import torch

    paths, extract = sorted(folder.iterdir()), make_extractor()

    def collate(batch: list[Path]) -> Any:
        signals = (soundfile.read(path, dtype="float32")[0] for path in batch)
        features = [torch.from_numpy(extract(signal)) for signal in signals]
        return torch.nn.utils.rnn.pad_sequence(features, batch_first=True)

    files: Any = paths * 1000
    loader = torch.utils.data.DataLoader(
        files, BATCH, num_workers=2, collate_fn=collate, multiprocessing_context="fork"
    )
    return iter(loader).__next__


def whisper() -> Callable[[Any], Any]:
    from transformers import WhisperFeatureExtractor

    extractor = WhisperFeatureExtractor()
    return lambda signal: extractor(signal, sampling_rate=RATE, return_tensors="np").input_features[
        0
    ]


def kaldi() -> Callable[[Any], Any]:
    import kaldi_native_fbank

    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 80

    def extract(signal: Any) -> Any:
        bank = kaldi_native_fbank.OnlineFbank(options)
        bank.accept_waveform(RATE, (signal * 32768).tolist())
        bank.input_finished()
        return np.stack([bank.get_frame(n) for n in range(bank.num_frames_ready)])

    return extract


def races(data: Path) -> Iterator[tuple[str, str, Start, Start, int]]:
    fbank = partial(fn.kaldi_fbank, num_mel_bins=80)
    with tempfile.TemporaryDirectory() as root:
        short, full = Path(root, "short"), Path(root, "full")
        write_utterances(data, short, 2, 16)
        write_utterances(data, full, 30, 30)
        for name, reference, folder, features, extractor in (
            ("Whisper features, 2 to 16 s", "transformers", short, fn.whisper_features, whisper),
            ("Whisper features, 30 s", "transformers", full, fn.whisper_features, whisper),
            ("Kaldi fbank, 2 to 16 s", "kaldi-native-fbank", short, fbank, kaldi),
        ):
            starts = partial(ours, folder, features), partial(theirs, folder, extractor)
            yield name, reference, *starts, BATCH
