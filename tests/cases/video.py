"""Video. `experimental.inputs.video` must be fed, so its contract is in test_video_decoders.py."""

import tempfile
from pathlib import Path

import numpy as np
from support import encode, picture
from videos import numbered, write

from stoker import fn, types


def _encoded(count, codec, width):
    with tempfile.TemporaryDirectory() as folder:
        frames = [numbered(n)[30:, :width] for n in range(count)]
        return np.fromfile(write(Path(folder, "clip.mkv"), frames, codec), np.uint8)


ENCODED = [_encoded(*form) for form in [(9, "libx264", 40), (1, "mjpeg", 2), (5, "mpeg4", 18)]]
ENCODED.append(ENCODED[0])
MOVING = [np.stack([np.roll(picture(h, 20), t, 1) for t in range(3)]) for h in (9, 1, 16, 5)]


def videos(folder):
    """In a hidden folder, which the readers of images pass over."""
    for index, file in enumerate(ENCODED):
        (path := folder / ".videos" / f"{index % 2}" / f"{index}.mkv").parent.mkdir(
            parents=True, exist_ok=True
        )
        if not path.exists():
            file.tofile(path)
    return {"file_root": folder / ".videos", "sequence_length": 3, "random_shuffle": True}


def frames(folder):
    for index in range(0 if (folder / ".frames").exists() else 9):
        (path := folder / ".frames" / f"{index % 2}" / f"{index}.jpg").parent.mkdir(
            parents=True, exist_ok=True
        )
        encode(picture(8 + index % 2, 11, seed=index)).tofile(path)
    return {"file_root": folder / ".frames", "sequence_length": 2, "random_shuffle": True}


def cropped(folder):
    options = {"pad_mode": "constant", "fill_value": [1, 2, 3], "enable_frame_num": "sequence"}
    clips, *others = fn.experimental.readers.video(**videos(folder), **options, step=2)
    return clips[1:, 3:, 1:], *others


def timed(folder):
    root, names = videos(folder)["file_root"], ["0/0.mkv", "1/1.mkv", "0/2.mkv"] * 3
    times = [[0.85, 0, 0.85], [0.05], [0.4, 0.1]] * 2 + [[0.3], [0, 0], [0.2]]
    traces = {"file_names": True, "record_indices": True}
    return tuple(
        fn.readers.video_frames(
            file_root=root, files=names, timestamps=times, random_shuffle=True, **traces
        )
    )


CASES = {
    "decoders.video": (ENCODED, lambda x: fn.decoders.video(x, sequence_length=4, stride=2)),
    "experimental.readers.video": (None, cropped),
    "optical_flow": (MOVING, lambda x: fn.optical_flow(x, preset=1)),
    "readers.sequence": (None, lambda folder: fn.readers.sequence(**frames(folder))),
    "readers.video": (
        None,
        lambda folder: tuple(fn.readers.video(**videos(folder), clip_sampler="random")),
    ),
    "readers.video_frames": (None, timed),
    "readers.video_resize": (
        None,
        lambda folder: tuple(
            fn.readers.video_resize(
                **videos(folder), size=[7, 9], pad_sequences=True, dtype=types.FLOAT
            )
        ),
    ),
}
