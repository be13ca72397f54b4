"""Decodes a clip from packets that are ranges of a local file, as `FrameDecoder` would.

On any trouble it declines. PyAV then tries again, and explains what is wrong.
"""

import numpy as np

from stoker._compute.files.cpu import close_file, is_as_indexed, open_path, read_at
from stoker._features.video.kernels import CLIP, CONVERSION, DECODER, LIBAV, libav
from stoker._features.video.kernels.libav import FRAME, WANTS_MORE
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, address_of, part, record, span, stack_bytes, view
from stoker._jit.records import BUFFER, DECLINED, DONE
from stoker._jit.system import atomic_swap, call_address, operand_bytes, reserve

_IS_CORRUPT, _IS_INTERLACED = 1, 8
_KEEP_ALL, _SKIP_UNREFERENCED = 0, 8
_DRAINED = -1  # in place of the next packet's ordinal
_OPERANDS_BYTES = 4 * BUFFER.itemsize


def decode_clip(row_address: int, operands: int, workspace: int) -> int:
    row = record(row_address, CLIP)
    descriptor = open_path(row.name, 0) if row.name else -1
    if descriptor < 0:
        return DECLINED
    decoders, is_done = span(row.decoders, row.decoder_count, DECODER), False
    _next_run(row, -1)
    index = _take(decoders, row)
    if index >= 0:
        decoder, library = decoders[index], record(row.libav, LIBAV)
        while True:
            is_done = _is_near(decoder, row) or _seek(library, decoder, row)
            is_done = is_done and _decode(
                decoder, row, descriptor, operand_bytes(operands, 0), workspace
            )
            if not is_done or row.run_last == row.highest:
                break
            _next_run(row, row.run_last)
        is_done = is_done and is_as_indexed(descriptor, row)
        if not is_done:
            libav.close(library, decoder)
        atomic_swap(decoder, "is_taken", 0)
    close_file(descriptor)
    return DONE if is_done else DECLINED


@routine
def _next_run(row: Record, done: int) -> None:
    """Moves on to the first wanted frame after `done`, and the others that have the same key."""
    wanted, first = span(row.wanted, row.count, np.int64), row.highest
    for index in range(wanted.size):
        if done < wanted[index] < first:
            first = wanted[index]
    key_frames, key, beyond = span(row.key_frames, row.key_count, np.int64), 0, row.key_count
    while beyond - key > 1:
        middle = (key + beyond) >> 1
        if key_frames[middle] <= first:
            key = middle
        else:
            beyond = middle
    end = key_frames[beyond] if beyond < key_frames.size else row.highest + 1
    row.key, row.key_frame = span(row.keys, row.key_count, np.int64)[key], key_frames[key]
    row.run_first, row.run_last, row.unsent = first, first, 0
    for index in range(wanted.size):
        if first <= wanted[index] < end:
            row.run_last = max(row.run_last, wanted[index])
            row.unsent += 1


@inline
def _is_near(decoder: Record, row: Record) -> bool:
    """Whether a seek would bring the decoder no closer to the run."""
    is_before = decoder.next <= row.run_first
    return decoder.video == row.video and is_before and row.key <= decoder.ordinal


@inline
def _take(decoders: Span, row: Record) -> int:
    """Returns a decoder that is near the run, or else the first that is free, or -1."""
    for attempt in range(2 * decoders.size):
        decoder = decoders[attempt % decoders.size]
        is_wanted = attempt >= decoders.size or _is_near(decoder, row)
        if is_wanted and atomic_swap(decoder, "is_taken", 1) == 0:
            return attempt % decoders.size
    return -1


@inline
def _seek(library: Record, decoder: Record, row: Record) -> bool:
    decoder.ordinal, decoder.first, decoder.next = row.key, row.key_frame, row.key_frame
    if decoder.setup == row.setup:
        while libav.receive(library, decoder) == 0:
            pass  # HEVC's decoder would keep its ready frames through a flush
        libav.flush(library, decoder)
        decoder.video = row.video
        return True
    libav.close(library, decoder)
    extradata = span(row.extradata, row.extradata_size, np.uint8)
    if not libav.allocate(library, decoder, row.codec, row.tag, extradata):
        return False
    libav.set_option(decoder, library.colorspace, row.stated_colorspace)
    libav.set_option(decoder, library.color_range, row.stated_range)
    libav.set_option(decoder, library.has_b_frames, row.delay)
    span(decoder.context + library.max_pixels, 1, np.int64)[0] = row.max_pixels
    decoder.setup, decoder.video = row.setup, row.video
    return libav.open_codec(library, decoder)


@routine
def _decode(decoder: Record, row: Record, descriptor: int, target: Span, workspace: int) -> bool:
    library, frame = record(row.libav, LIBAV), record(decoder.frame, FRAME)
    wanted, numbers = (
        span(row.wanted, row.count, np.int64),
        span(row.numbers, row.packets, np.int64),
    )
    unwritten, size = row.unsent, target.size // row.count
    while decoder.next <= row.run_last:
        status = libav.receive(library, decoder)
        if status == WANTS_MORE and _feed(decoder, row, descriptor, workspace):
            continue
        if status != 0:
            return False
        found = numbers[frame.pts] if 0 <= frame.pts < numbers.size else -1
        if found < decoder.next:
            continue  # it is hidden, or depends on frames before the key
        if frame.flags & _IS_CORRUPT:
            return False
        decoder.next = found + 1
        for index in range(wanted.size):
            if wanted[index] == found and row.run_first <= found <= row.run_last:
                unwritten -= _convert(decoder, row, part(target, index * size, size), workspace)
    return unwritten == 0


@inline
def _feed(decoder: Record, row: Record, descriptor: int, workspace: int) -> bool:
    library, ordinal = record(row.libav, LIBAV), decoder.ordinal
    if ordinal == _DRAINED:
        return False
    if ordinal == row.packets or (row.drains and row.unsent == 0):
        decoder.ordinal = _DRAINED
        return libav.send(library, decoder, span(0, 0, np.uint8), 0)
    decoder.ordinal += 1
    number = span(row.numbers, row.packets, np.int64)[ordinal]
    start, size = span(row.starts, row.packets, np.int64), span(row.sizes, row.packets, np.int64)
    data = reserve(workspace, size[ordinal])
    if read_at(descriptor, address_of(data), data.size, start[ordinal]) != size[ordinal]:
        return False
    # A frame after this clip may be wanted by the next.
    is_wanted = not row.can_skip or number > row.highest
    for index in range(row.count):
        if span(row.wanted, row.count, np.int64)[index] == number:
            is_wanted = True
            row.unsent -= row.run_first <= number <= row.run_last
    libav.set_option(decoder, library.skip_frame, _KEEP_ALL if is_wanted else _SKIP_UNREFERENCED)
    return libav.send(library, decoder, data, ordinal) or number < decoder.first


@inline
def _convert(decoder: Record, row: Record, target: Span, workspace: int) -> bool:
    frame, conversion = record(decoder.frame, FRAME), record(row.conversion, CONVERSION)
    is_as_probed = (
        (frame.format == row.format and not frame.flags & _IS_INTERLACED)
        and (frame.height == conversion.frame_height and frame.width == conversion.frame_width)
        and (frame.colorspace == row.colorspace and frame.color_range == row.color_range)
    )
    conversion.luma_pitch = libav.plane_of(decoder, 0)[1]
    conversion.chroma_pitch = libav.plane_of(decoder, 1)[1]
    is_laid_out = min(conversion.luma_pitch, conversion.chroma_pitch) > 0
    if (
        not (is_as_probed and is_laid_out)
        or libav.plane_of(decoder, 2)[1] != conversion.chroma_pitch
    ):
        return False
    operands = view(stack_bytes(_OPERANDS_BYTES), BUFFER)
    operands[0].address, operands[0].size = address_of(target), target.size
    for index in range(3):
        address, pitch = libav.plane_of(decoder, index)
        rows = frame.height >> (conversion.halves_y if index else 0)
        operands[1 + index].address, operands[1 + index].size = address, pitch * rows
    return call_address(row.converter, row.conversion, address_of(operands), workspace) == DONE
