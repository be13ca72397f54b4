"""Sound and its spectra."""

import io
import json

import numpy as np
import soundfile

from cases import fraction
from stoker import fn


def voice(length, seed=0):
    rng, time = np.random.default_rng(seed), np.arange(length)
    tones = np.sin(time[:, None] * rng.uniform(0.01, 2.5, 4)).sum(axis=1) / 8
    return ((tones + rng.normal(0, 0.02, length)) * np.hanning(length + 2)[1:-1]).astype(np.float32)


def sound_file(samples, rate=8000, format="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format)
    return np.frombuffer(file.getvalue(), np.uint8)


SIGNALS = [voice(length, length) for length in (900, 1, 77, 400)]
UTTERANCES = [voice(length, length) for length in (900, 64, 77, 400)]
SPECTRA = [np.abs(voice(9 * length)).reshape(9, length) for length in (40, 1, 0, 9)]
FILES = [sound_file(signal, 8000 * (1 + n % 2)) for n, signal in enumerate(SIGNALS)]


def utterances(folder):
    for number, file in enumerate(FILES):
        (folder / f"{number}.sound").write_bytes(file)
    lines = [json.dumps({"audio_filepath": f"{n}.sound", "text": "a" * n}) for n in range(4)]
    (folder / "manifest.json").write_text("\n".join(lines))
    return tuple(fn.readers.nemo_asr(manifest_filepaths=folder / "manifest.json", sample_rate=9000))


CASES = {
    "audio_resample": (SIGNALS, lambda x: fn.audio_resample(x, scale=0.5 + fraction(fn))),
    "decoders.audio": (FILES, lambda x: tuple(fn.decoders.audio(x, sample_rate=8000))),
    "kaldi_fbank": (UTTERANCES, lambda x: fn.kaldi_fbank(x, num_mel_bins=5, frame_length=4)),
    "mel_filter_bank": (SPECTRA, lambda x: fn.mel_filter_bank(x, nfilter=4)),
    "mfcc": (SPECTRA, lambda x: fn.mfcc(x, n_mfcc=3)),
    "nonsilent_region": (SIGNALS, lambda x: tuple(fn.nonsilent_region(x, window_length=8))),
    "power_spectrum": (SIGNALS, lambda x: fn.power_spectrum(x)),
    "preemphasis_filter": (SIGNALS, lambda x: fn.preemphasis_filter(x, preemph_coeff=fraction(fn))),
    "readers.nemo_asr": (None, utterances),
    "spec_augment": (SPECTRA, lambda x: fn.spec_augment(x, freq_width=3, layout="ft")),
    "spectrogram": (SIGNALS, lambda x: fn.spectrogram(x, window_length=60, window_step=25)),
    "to_decibels": (SPECTRA, lambda x: fn.to_decibels(x)),
    "whisper_features": (SIGNALS, lambda x: fn.whisper_features(x, n_mels=1)),
}
