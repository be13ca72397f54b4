"""Computes log-mel features, with speed changes and SpecAugment's masks, for a NeMo manifest.

python examples/speech_features.py train.json
"""

import argparse
from typing import Any

import stoker
from stoker import fn

RATE, FILTERS = 16000, 80


def masked(features: Any, axis: int, widest: float) -> Any:
    """Clears two bands, each up to that share of the axis."""
    starts = fn.random.uniform(range=[0, 1], shape=[2])
    widths = fn.random.uniform(range=[0, widest], shape=[2])
    return fn.erase(features, anchor=starts, shape=widths, axes=[axis], normalized=True)


@stoker.pipeline_def
def training(manifest: str) -> tuple[Any, Any]:
    signals, texts = fn.readers.nemo_asr(
        manifest_filepaths=manifest, sample_rate=RATE, read_sample_rate=False
    )
    start, length = fn.nonsilent_region(signals)
    signals = fn.slice(signals, start, length, axes=[0])
    signals = fn.audio_resample(signals, scale=fn.random.uniform(range=[0.9, 1.1]))
    power = fn.spectrogram(
        fn.preemphasis_filter(signals), nfft=512, window_length=400, window_step=160
    )
    mel = fn.mel_filter_bank(power, sample_rate=RATE, nfilter=FILTERS)
    features = fn.normalize(fn.to_decibels(mel, cutoff_db=-80), axes=[1])
    return masked(masked(features, 0, 0.3), 1, 0.05), texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("--batch-size", type=int, default=32)
    options = parser.parse_args()
    loader = stoker.Loader(
        training(options.manifest, batch_size=options.batch_size, on_error="drop"),
        ["features", "text"],
        shuffle=True,
        ragged={"features": "pad", "text": "list"},
        extras=["shapes"],
    )
    for step in loader:
        frames = step["shapes"]["features"][:, 1]
        first = step["text"][0].tobytes().decode()
        print(f"{step['features'].shape}, {frames.sum()} real frames; the first says {first!r}")


if __name__ == "__main__":
    main()
