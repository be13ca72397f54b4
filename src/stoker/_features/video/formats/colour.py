"""A decoded frame as three planes of bytes, and the matrix that makes pixels of them."""

import threading
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from stoker._features.video.formats.container import pyav
from stoker._features.video.formats.probe import FrameFormat
from stoker._features.video.kernels import FRACTION_BITS, LEVEL_BITS
from stoker._util.forking import at_fork

# Whether chroma is halved down and across, for the formats that need no conversion.
HALVINGS = {
    f"yuv{family}{name}p": halvings
    for family in ("", "j")
    for name, halvings in {"420": (1, 1), "422": (0, 1), "440": (1, 0), "444": (0, 0)}.items()
}
# The shares of red and blue in luma, by the numbers of ITU-T H.273. FFmpeg's default is BT.601.
_BT_601 = 0.299, 0.114
_BT_2020 = 0.2627, 0.0593
_WEIGHTS = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: _BT_2020, 10: _BT_2020}
_FULL_RANGE = 2

Matrix = tuple[int, ...]  # as in `CONVERSION`

# Overlapping clips share frames. PyAV changes a frame's tags while it converts it, and some
# versions keep their scaler in it, so threads take turns at a frame.
_frame_locks: list[threading.Lock] = []


def _renew_frame_locks() -> None:
    _frame_locks[:] = [threading.Lock() for _ in range(251)]


_renew_frame_locks()
at_fork(after_in_child=_renew_frame_locks)


class Planes(NamedTuple):
    """A frame's planes, as the kernel takes them. They last as long as `owner`."""

    buffers: tuple[int, ...]  # the address and size of luma, and of each kind of chroma
    layout: dict[str, int]  # the fields of a CONVERSION that describe the planes
    matrix: Matrix
    owner: object


def planes_of(frame: Any, frame_format: FrameFormat, wants_rgb: bool) -> Planes:
    """Returns a frame's planes.

    FFmpeg first converts a frame that is interlaced, or of an uncommon format or size.
    """
    height, width = frame_format.height, frame_format.width
    name, planes = frame.format.name, frame.planes
    is_usual = name in HALVINGS and _halves_evenly(frame, HALVINGS[name])
    is_usual &= (frame.height, frame.width) == (height, width)
    if is_usual and not frame.interlaced_frame and planes[0].line_size > 0:
        halvings, matrix = HALVINGS[name], _matrix(frame, wants_rgb)
    else:
        filters = pyav().video.reformatter.Interpolation
        exactly = filters.BILINEAR | filters.FULL_CHR_H_INT | filters.ACCURATE_RND
        target = "gbrp" if wants_rgb else "yuv444p"
        with _frame_locks[id(frame) % len(_frame_locks)]:
            frame = frame.reformat(width, height, target, interpolation=exactly, threads=1)
        planes, halvings, matrix = frame.planes, (0, 0), _IDENTITY
        planes = (planes[2], planes[0], planes[1]) if wants_rgb else planes
    luma, blue, red = planes
    if blue.line_size != red.line_size or min(luma.line_size, blue.line_size) <= 0:
        raise ValueError(f"its frames, of format {name}, are laid out in an unknown way")
    buffers = tuple(word for plane in planes for word in (plane.buffer_ptr, plane.buffer_size))
    layout = {"luma_pitch": luma.line_size, "chroma_pitch": blue.line_size, "chroma_step": 1}
    layout["halves_y"], layout["halves_x"] = halvings
    return Planes(buffers, layout, matrix, frame)


def matrix_of(frame: Any, wants_rgb: bool) -> Matrix:
    """The matrix for a 4:2:0 frame on a GPU. Raises if only FFmpeg can convert the frame."""
    if not _halves_evenly(frame, HALVINGS["yuv420p"]):
        raise ValueError("its size is odd")
    return _matrix(frame, wants_rgb)


def _halves_evenly(frame: Any, halvings: tuple[int, int]) -> bool:
    """Whether each halved side is even. On an odd one, FFmpeg stretches chroma; we double it."""
    return not (frame.height & halvings[0] or frame.width & halvings[1])


def _matrix(frame: Any, wants_rgb: bool) -> Matrix:
    return matrix_for(frame.format.name, frame.colorspace, frame.color_range, wants_rgb)


def matrix_for(format_name: str, colorspace: int, color_range: int, wants_rgb: bool) -> Matrix:
    if not wants_rgb:
        return _IDENTITY
    is_full = color_range == _FULL_RANGE or format_name.startswith("yuvj")
    return _to_rgb(_WEIGHTS.get(colorspace, _BT_601), is_full)


def constant(colour: Any) -> Matrix:
    """Returns the matrix that gives every pixel that colour."""
    return _fixed(np.zeros((3, 3)), np.asarray(colour))


@cache
def _to_rgb(weights: tuple[float, float], is_full: bool) -> Matrix:
    red, blue = weights
    luma = np.array([red, 1 - red - blue, blue])
    from_rgb = np.array(
        [luma, (np.eye(3)[2] - luma) / (2 - 2 * blue), (np.eye(3)[0] - luma) / (2 - 2 * red)]
    )
    factors = np.linalg.inv(from_rgb) * (1 if is_full else 255 / np.array([219, 224, 224]))
    return _fixed(factors, -factors @ [0 if is_full else 16, 128, 128])


def _fixed(factors: Any, offsets: Any) -> Matrix:
    words = np.column_stack([factors, (offsets + 0.5) * 2**LEVEL_BITS]) * 2**FRACTION_BITS
    return tuple(words.round().astype(np.int64).ravel().tolist())


_IDENTITY = _fixed(np.eye(3), np.zeros(3))
