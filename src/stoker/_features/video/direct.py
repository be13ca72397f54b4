"""The table with which clips are decoded without the GIL, straight from their files."""

import os
import weakref
from collections.abc import Sequence
from functools import cache

import numpy as np

from stoker._compute.files.plan import native_stat
from stoker._core.arrays import Array, address_of
from stoker._core.kernel import fill
from stoker._features.video.formats import colour
from stoker._features.video.formats.catalogue import ProbedVideo
from stoker._features.video.formats.container import VideoFile, codec_options, pyav
from stoker._features.video.formats.libav import decoder_named, free_decoders, libav
from stoker._features.video.formats.probe import DIRECT_CODECS, Coding
from stoker._features.video.kernels import CLIP, CONVERT_FRAME_KERNEL, DECODER
from stoker._jit.loading import load

_MOST_AT_ONCE = 256  # only as many are ever opened as there are workers


@cache
def _format_names() -> dict[int, str]:
    return {int(pyav().VideoFormat(name)): name for name in colour.HALVINGS}


class DirectDecoders:
    """One operator's native decoders. A job that uses them keeps this alive."""

    def __init__(self) -> None:
        self._decoders = np.zeros(_MOST_AT_ONCE, DECODER)
        weakref.finalize(self, free_decoders, self._decoders).atexit = False

    def table(self, count: int) -> Array:
        """Returns CLIP rows, each of which the kernel declines until `describe` has filled it."""
        table, library = np.zeros(count, CLIP), libav()
        assert library is not None
        fill(table, libav=address_of(library), converter=load(CONVERT_FRAME_KERNEL).address)
        fill(table, decoders=address_of(self._decoders), decoder_count=len(self._decoders))
        table["describe"], table["time_word"] = native_stat()
        return fill(table, max_pixels=int(codec_options()["max_pixels"]))


def describe(
    row: Array, video: ProbedVideo, wanted: Array, conversion: Array, wants_rgb: bool
) -> Sequence[object]:
    """Fills a clip's row, if the kernel can decode it. Returns what the row points to."""
    media, index = video
    if not (isinstance(media, VideoFile) and len(index.coding) and wanted.min() >= 0):
        return ()
    coding, (height, width) = Coding(*index.coding.tolist()), index.frame_format[:2]
    format_name, codec = _format_names().get(coding.format), DIRECT_CODECS[coding.codec]
    if format_name is None or not decoder_named(codec):
        return ()
    halves_y, halves_x = colour.HALVINGS[format_name]
    if height & halves_y or width & halves_x:
        return ()
    matrix = colour.matrix_for(format_name, coding.colorspace, coding.color_range, wants_rgb)
    fill(conversion, halves_y=halves_y, halves_x=halves_x, chroma_step=1, matrix=matrix)
    arrays: dict[str, Array] = {
        "name": np.frombuffer(os.fsencode(media.location) + b"\0", np.uint8),
        "extradata": index.extradata.astype(np.uint8),
        "wanted": np.ascontiguousarray(wanted, np.int64),
        "conversion": conversion,
        "numbers": index.numbers,
        "starts": index.packet_starts,
        "sizes": index.packet_sizes,
        "keys": index.keys,
        "key_frames": index.key_frames,
    }
    fill(row, **coding._asdict(), **{name: address_of(it) for name, it in arrays.items()})
    # A flush empties AV1's decoder. Others keep headers, which could spoil another file's frames.
    setup = (coding, index.extradata.tobytes(), height, width) if codec == "libdav1d" else media
    fill(row, setup=hash(setup) | 1)
    fill(row, codec=decoder_named(codec), can_skip=codec == "h264", video=hash(media) | 1)
    fill(row, file_size=media.size, modified=media.status.modified, packets=len(index.numbers))
    fill(row, count=len(wanted), highest=wanted.max(), key_count=len(index.keys))
    fill(row, extradata_size=len(index.extradata))
    return list(arrays.values())
