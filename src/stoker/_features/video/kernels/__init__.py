"""The records and declarations of the video kernels."""

import numpy as np

from stoker._core.kernel import declare, record_type

LEVEL_BITS = 4  # of fraction in a level, which interpolating chroma gives
FRACTION_BITS = 14  # in a factor of the matrix

# The operands are the output, luma, blue chroma and red chroma. The output has three channels.
CONVERSION = record_type(
    *("top", "left", "height", "width"),  # the window, in the frame as it is stored
    *("origin", "row_step", "pixel_step"),  # where its pixels go, which may turn it
    *("frame_height", "frame_width"),
    "is_sited_left",  # 1 if halved chroma lies on the even columns, 0 if between two
    *("luma_pitch", "chroma_pitch", "chroma_step"),  # in bytes
    *("halves_y", "halves_x"),  # 1 if a sample of chroma covers two pixels, else 0
    matrix=(np.int64, (12,)),  # for each channel, three factors and an offset
)
MATRIX_OFFSET = CONVERSION.itemsize - 8 * 12
CONVERT_FRAME_KERNEL = declare(
    __package__,
    "convert_frame",
    CONVERSION,
    reference="convert.convert_pixels",
    cpu="convert.convert_frame",
)

# The addresses of libavcodec's functions, and the offsets of its options in an `AVCodecContext`.
LIBAV_FUNCTIONS = (
    *("avcodec_alloc_context3", "avcodec_parameters_to_context", "avcodec_open2"),
    *("avcodec_send_packet", "avcodec_receive_frame", "avcodec_flush_buffers"),
    *(
        "avcodec_free_context",
        "av_packet_alloc",
        "av_packet_free",
        "av_frame_alloc",
        "av_frame_free",
    ),
)
LIBAV_OPTIONS = "max_pixels", "skip_frame", "colorspace", "color_range", "has_b_frames"
LIBAV = record_type(*LIBAV_FUNCTIONS, *LIBAV_OPTIONS)
DECODER = record_type(
    *("is_taken", "context", "packet", "frame"),
    *("setup", "video"),  # that it is open for, and that it is reading; or zero
    "ordinal",  # of the next packet
    *("first", "next"),  # of the frames since the last seek, and of those to come
)
CLIP = record_type(
    *("libav", "converter", "decoders", "decoder_count", "max_pixels", "describe", "time_word"),
    *("name", "file_size", "modified", "video"),  # without a name, the clip is declined
    "setup",  # equal for the videos that one decoder can serve in turn
    *("codec", "tag", "delay", "stated_colorspace", "stated_range"),  # see `probe.Coding`
    *("format", "colorspace", "color_range", "extradata", "extradata_size", "can_skip"),
    *("packets", "numbers", "starts", "sizes"),  # a count, and the addresses of int64 for each
    *("key_count", "keys", "key_frames"),  # likewise
    *("wanted", "count", "highest"),  # the clip's frames
    "drains",  # 1 to have delayed frames given up at once, after which a decoder must seek
    # The kernel keeps these for the run that it is in: the clip's frames between two keys.
    *("run_first", "run_last"),
    "unsent",  # how many of those frames' packets the decoder has yet to get
    *("key", "key_frame"),  # the packet to seek to, and the first frame that it gives
    "conversion",  # the address of a CONVERSION, whose pitches the kernel fills in
)
DECODE_CLIP_KERNEL = declare(
    __package__, "decode_clip", CLIP, cpu="clips.decode_clip", reads_files=True
)
