"""The report's parts, and what each is told."""

import json
from pathlib import Path
from typing import NamedTuple

import stoker

# Each is a module here, with `run(settings, results)`.
PARTS = {
    "versions": "Versions and libraries",
    "compile": "Compiling",
    "tests": "Tests",
    "sanitizer": "Tests under compute-sanitizer",
    "train": "The training pipeline",
    "resnet": "A ResNet-50 step",
    "scaling": "Scaling on the CPU",
}


class Sizes(NamedTuple):
    images: int
    batch: int
    side: int  # of an output
    rounds: int
    seconds: float  # of one timing
    warm_up: int  # batches


class Settings(NamedTuple):
    folder: Path
    scratch: Path
    data: Path | None
    is_rehearsal: bool

    @property
    def sizes(self) -> Sizes:
        return Sizes(8, 2, 32, 1, 0.1, 1) if self.is_rehearsal else Sizes(3072, 256, 224, 3, 2, 8)

    @property
    def torch_device(self) -> str:
        """PyTorch has a CUDA runtime of its own, which the mock cannot replace."""
        return "cpu" if self.is_rehearsal else "cuda"

    @property
    def clone(self) -> Path | None:
        """The clone that stoker runs from, or else the current folder if that is one."""
        places = Path(stoker.__file__).parents[2], Path.cwd()
        return next((it for it in places if (it / "tests" / "real_gpu.py").is_file()), None)

    def as_text(self) -> str:
        return json.dumps(self, default=str)

    @classmethod
    def from_text(cls, text: str) -> "Settings":
        folder, scratch, data, is_rehearsal = json.loads(text)
        return cls(Path(folder), Path(scratch), data and Path(data), is_rehearsal)
