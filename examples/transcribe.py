"""Transcribes the first 30 s of each sound file in a folder, with a pretrained Whisper.

python examples/transcribe.py speech --model openai/whisper-tiny
"""

import argparse
from collections.abc import Iterator
from typing import Any

import torch
from transformers import AutoTokenizer, WhisperForConditionalGeneration

import stoker
from stoker import fn

PATTERNS = ["*.wav", "*.flac", "*.mp3", "*.ogg", "*.opus", "*.m4a"]


@stoker.pipeline_def
def features(folder: str, n_mels: int) -> Any:
    files, _ = fn.readers.file(file_root=folder, file_filters=PATTERNS)
    audio, _ = fn.decoders.audio(files, sample_rate=16000, duration=30)
    return fn.whisper_features(audio, n_mels=n_mels)


def transcribe(
    folder: str, name: str, batch_size: int, language: str | None
) -> Iterator[tuple[str, str]]:
    """Yields each file's name and its text."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model: Any = WhisperForConditionalGeneration.from_pretrained(name)
    tokenizer: Any = AutoTokenizer.from_pretrained(name)
    model.to(device)
    pipeline = features(folder, model.config.num_mel_bins, batch_size=batch_size)
    for step in stoker.Loader(pipeline, ["features"], framework="torch", extras=["source"]):
        tokens = model.generate(step["features"].to(device, model.dtype), language=language)
        texts = tokenizer.batch_decode(tokens, skip_special_tokens=True)
        yield from zip(step["source"], map(str.strip, texts), strict=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--model", default="openai/whisper-tiny")
    parser.add_argument("--language", help="such as en; by default, Whisper detects it")
    parser.add_argument("--batch-size", type=int, default=8)
    options = parser.parse_args()
    for file, text in transcribe(
        options.folder, options.model, options.batch_size, options.language
    ):
        print(f"{file}\t{text}")


if __name__ == "__main__":
    main()
