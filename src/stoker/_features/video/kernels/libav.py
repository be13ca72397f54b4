"""Drives a decoder of libavcodec, of FFmpeg 8 or 9, on a 64-bit system."""

import errno

import numpy as np

from stoker._core.kernel import foreign_record
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, address_of, record, span, stack_bytes, view
from stoker._jit.system import call_address, fill_bytes

WANTS_MORE = -errno.EAGAIN

# The fields that are used of `AVFrame`, `AVPacket` and `AVCodecParameters`.
FRAME = foreign_record(
    width=(np.int32, 104),
    height=(np.int32, 108),
    samples=(np.int32, 112),
    format=(np.int32, 116),
    pts=(np.int64, 136),
    flags=(np.int32, 276),
    color_range=(np.int32, 280),
    colorspace=(np.int32, 292),
)
_PACKET = foreign_record(pts=(np.int64, 8), data=(np.int64, 24), size=(np.int32, 32))
_PARAMETERS = foreign_record(
    type=(np.int32, 0),
    id=(np.int32, 4),
    tag=(np.int32, 8),
    extradata=(np.int64, 16),
    extradata_size=(np.int32, 24),
)
_PARAMETERS_BYTES, _PITCHES_AT, _TYPE_IN_A_CODEC = 512, 64, 16


@inline
def _status(function: int, first: int, second: int) -> int:
    """Calls a function that returns an `int`."""
    return call_address(function, first, second, 0) << 32 >> 32


@routine
def close(libav: Record, decoder: Record) -> None:
    """Frees all that a DECODER has."""
    pointer = view(stack_bytes(8), np.int64)
    pointer[0] = decoder.context
    _status(libav.avcodec_free_context, address_of(pointer), 0)
    pointer[0] = decoder.packet
    _status(libav.av_packet_free, address_of(pointer), 0)
    pointer[0] = decoder.frame
    _status(libav.av_frame_free, address_of(pointer), 0)
    decoder.context = decoder.packet = decoder.frame = decoder.setup = decoder.video = 0


@routine
def allocate(libav: Record, decoder: Record, codec: int, tag: int, extradata: Span) -> bool:
    """Gives an empty DECODER its parts. Its options may then be set, before `open_codec`."""
    decoder.context = call_address(libav.avcodec_alloc_context3, codec, 0, 0)
    decoder.packet = call_address(libav.av_packet_alloc, 0, 0, 0)
    decoder.frame = call_address(libav.av_frame_alloc, 0, 0, 0)
    if decoder.context == 0 or decoder.packet == 0 or decoder.frame == 0:
        return False
    if tag == 0 and extradata.size == 0:
        return True
    memory, identity = stack_bytes(_PARAMETERS_BYTES), span(codec + _TYPE_IN_A_CODEC, 2, np.int32)
    fill_bytes(memory, 0)
    given = record(address_of(memory), _PARAMETERS)
    given.type, given.id, given.tag = identity[0], identity[1], tag
    given.extradata = address_of(extradata) if extradata.size else 0
    given.extradata_size = extradata.size
    return _status(libav.avcodec_parameters_to_context, decoder.context, address_of(memory)) >= 0


@inline
def set_option(decoder: Record, offset: int, value: int) -> None:
    """Sets one that is an `int`."""
    span(decoder.context + offset, 1, np.int32)[0] = value


@inline
def open_codec(libav: Record, decoder: Record) -> bool:
    return _status(libav.avcodec_open2, decoder.context, 0) >= 0


@inline
def flush(libav: Record, decoder: Record) -> None:
    _status(libav.avcodec_flush_buffers, decoder.context, 0)


@inline
def send(libav: Record, decoder: Record, data: Span, pts: int) -> bool:
    """Gives the decoder a packet, which it copies. An empty one asks for the last frames."""
    packet = record(decoder.packet, _PACKET)
    packet.data, packet.size, packet.pts = address_of(data), data.size, pts
    given = decoder.packet if data.size else 0
    return _status(libav.avcodec_send_packet, decoder.context, given) >= 0


@inline
def receive(libav: Record, decoder: Record) -> int:
    """Fills the decoder's frame. Returns zero, `WANTS_MORE`, or another error."""
    return _status(libav.avcodec_receive_frame, decoder.context, decoder.frame)


@inline
def plane_of(decoder: Record, index: int) -> tuple[int, int]:
    """Returns the address and the pitch of a plane of the decoder's frame."""
    frame = decoder.frame
    return span(frame, 8, np.int64)[index], span(frame + _PITCHES_AT, 8, np.int32)[index]
