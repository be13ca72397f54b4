"""The records and declarations of the audio kernels. Signals are float32."""

import numpy as np

from stoker._core.kernel import Block, declare, record_type

# Decoding. PCM and REALS are WAV files of integers and of float32. MP3 gives float32 too.

NO_CODEC, PCM, FLAC, REALS, MP3 = range(5)
# `start` is the offset of the samples, and `block` the most frames that are decoded at once.
# The decoder makes `delay` frames before the sound begins.
SOUND = record_type("codec", "rate", "channels", "frames", "bits", "start", "block", "delay")
READ_HEADER_KERNEL = declare(
    __package__, "read_sound_header", None, cpu="decoding.read_sound_header"
)
EXCERPT = record_type(
    *("first", "frames", "channels", "downmixes", "type"),
    "lost",  # the low bits, of 32, that an integer loses before it becomes a real
    *("libav", "mp3_codec"),  # addresses, if the file is MP3
)
DECODE_SOUND_KERNEL = declare(__package__, "decode_sound", EXCERPT, cpu="decoding.decode_sound")

# Resampling. A row is a SINC and the filter's right half, with PHASES values for each lobe.

PHASES = 32

SINC = record_type(
    "channels",
    "taps",  # a multiple of eight
    "curve_size",
    "is_copied",  # if so, the filter is not applied
    step=np.float64,  # input samples for each output sample
    cutoff=np.float64,  # in shares of the input's highest frequency
)
RESAMPLE_SIGNAL_KERNEL = declare(
    __package__,
    "resample_signal",
    SINC,
    reference="signals.resample_samples",
    cpu="signals.resample_signal",
)

# Spectra. A row is a SPECTRUM, the cosine and minus the sine of each nth of a turn, and the window.

FRAMING, TRANSFORMING, FINISHING = range(3)

SPECTRUM = record_type(
    "size",  # of the transform
    "points",  # complex ones: half as many if `size` is even, since two reals then share one
    "window_length",
    "window_step",
    "lead",  # how far the first window starts before the signal
    "reflects",
    "frames",
    "is_squared",
    "is_time_major",
    # Beyond SHARED_POINTS, a GPU takes a launch for each phase and pass. `done` is the product of
    # the earlier radices.
    "phase",
    "done",
)
TRANSFORM_FRAMES_KERNEL = declare(
    __package__,
    "transform_frames",
    SPECTRUM,
    cpu="spectrum.transform_frames",
    gpu="spectrum.transform_by_phase",
)
SHARED_POINTS = 2048
TRANSFORM_IN_BLOCKS_KERNEL = declare(
    __package__,
    "transform_in_blocks",
    SPECTRUM,
    blocks="spectrum.transform_in_blocks",
    block=Block(shared=16 * SHARED_POINTS, resident=4),
)


def radix_for(rest: int) -> int:
    """Returns the radix of the next pass, given the product of all radices that remain."""
    if rest % 4 == 0:
        return 4
    factor = 2
    while rest % factor:
        factor += 1
    return factor


# Kaldi's frames. A row is a KALDI_FRAMES and the window.

KALDI_FRAMES = record_type(
    *("length", "step"),
    "lead",  # how far the first frame starts before the signal
    "removes_mean",
    preemphasis=np.float32,
)
CUT_FRAMES_KERNEL = declare(__package__, "cut_frames", KALDI_FRAMES, reference="frames.cut_frames")

# Projecting an axis. A row is a PROJECTION, a BAND for each output, and the bands' weights.

PROJECTION = record_type("inputs", "outputs", "inner", "weight_count")
BAND = record_type("first", "count", "weights")
PROJECT_KERNEL = declare(
    __package__,
    "project",
    PROJECTION,
    reference="projection.project_elements",
    cpu="projection.project",
)

SILENCE = record_type("window", share=np.float64, reference=np.float64)  # 0: the greatest power
FIND_SOUND_KERNEL = declare(__package__, "find_sound", SILENCE, reference="signals.bound_sound")
