"""Feeds the codecs damaged files. It takes a format and a count; set STOKER_CHECK_BOUNDS."""

import io
import sys
from collections import Counter

import numpy as np
import soundfile
from flac_writer import random_sound, write_flac
from image_files import PNG_KINDS, exif, random_png
from jpeg_writer import write_jpeg
from support import encode, picture

from stoker._core.arrays import address_of
from stoker._core.batch import HostBatch
from stoker._core.enums import DALIImageType
from stoker._core.kernel import fill, table_of
from stoker._core.plan import Window
from stoker._features.audio import kernels as audio
from stoker._features.images import formats
from stoker._features.images.kernels import HEADER, PNG, READ_HEADER_KERNEL
from stoker._features.images.plans import Decode, DecodeMask
from stoker._features.video.formats.libav import decoder_named, libav
from stoker._jit.loading import load
from stoker._jit.records import ABORTED, CUT_SHORT, DECLINED, DONE, INT32, MAX_OPERANDS, SCRATCH

_LARGEST = 4 << 20
_WORKSPACE = np.zeros((), SCRATCH)  # as on a worker, a file meets what the one before it left


def jpegs():
    for seed in range(6):
        options = {
            "subsampling": seed % 3,
            "optimize": seed < 3,
            "progressive": seed in (0, 2, 5),
            "restart_marker_blocks": seed % 2 * 2,
        }
        yield encode(
            picture(9 + 7 * seed, 50 - 8 * seed, 3 if seed else 1, seed), exif=exif(6), **options
        )
    for seed, luma in enumerate([(1, 2), (4, 2), (3, 1), (2, 2)]):
        yield write_jpeg(picture(33, 35), [luma, (1, 1), (1, 1)], seed % 2, seed)


def webps():
    for seed in range(6):
        pixels = picture(9 + 7 * seed, 50 - 8 * seed, 3 + seed % 2, seed)
        yield encode(pixels, "WEBP", lossless=seed < 2, exif=exif(6) if seed > 3 else b"")


def damaged_png(rng):
    """Mostly the stream is damaged before its checksums are made, so that it gets inflated."""
    kind, sizes = (
        PNG_KINDS[rng.integers(len(PNG_KINDS))],
        rng.integers(1, rng.choice([9, 40, 40, 150]), 2),
    )
    if rng.random() < 0.2:
        return mutated(random_png(rng, kind, *sizes, after=[("eXIf", exif(6)[6:])]), rng)
    return random_png(rng, kind, *sizes, edit=lambda stream: flipped(stream, rng))


def flipped(stream, rng):
    data = bytearray(stream)
    for _ in range(rng.integers(3)):
        data[rng.integers(min(len(data), rng.choice([60, 10**6])))] ^= 1 << rng.integers(8)
    return bytes(data[: rng.integers(len(data))] if rng.random() < 0.1 else data)


def mutated(file, rng):
    data = bytearray(file)
    for _ in range(rng.integers(0, 5)):
        markers = [i for i in range(len(data)) if data[i] == 0xFF] or [0]
        at = rng.choice([rng.integers(len(data) + 1), rng.choice(markers) + rng.integers(20)])
        size = rng.choice([1, 1, 1, 2, 40, 10_000])
        filler = bytes([rng.choice([0, 1, 0x11, 0x22, 0x44, 0xD0, 0xFF])]) * min(size, 300)
        replacement = [b"", filler, filler, rng.bytes(len(filler)), rng.bytes(1)][rng.integers(5)]
        data[at : at + size * rng.choice([0, 1, 1, 1])] = replacement
    return np.frombuffer(data, np.uint8)


def call(kernel, row, target, source):
    operands = np.zeros((MAX_OPERANDS, 2), np.int64)
    operands[:2] = [(array.ctypes.data, array.nbytes) for array in (target, source)]
    status = load(kernel).call(*(array.ctypes.data for array in (row, operands, _WORKSPACE)))
    return status


def decode(file, rng):
    """Returns the kernel's status. What it makes of a PNG or a WebP, the library must make too."""
    headers = np.zeros(1, HEADER)
    if (status := call(READ_HEADER_KERNEL, headers, headers, file)) != DONE:
        return status
    height, width, _, orientation, _, codec = headers.item()
    sizes = np.array([width, height] if orientation >= 5 else [height, width])
    extent = sizes if rng.random() < 0.4 else rng.integers(0, sizes + 1)
    extent = extent if extent.prod() < _LARGEST else np.minimum(extent, 64)
    colours = DALIImageType[rng.choice(["RGB", "RGB", "GRAY", "YCbCr"])]
    is_mask = codec == PNG and rng.random() < 0.3
    start = np.array([[*rng.integers(0, sizes - extent + 1), 0]])
    shapes = np.array([[*extent, 1 if is_mask else formats.output_channels(colours)]])
    batch, turns = HostBatch.of_array(file[None]), headers["orientation"]
    dtype = np.dtype(rng.choice(["u1", "u1", "u2", "f4"]))
    if is_mask:
        plan = DecodeMask(batch, shapes, turns, formats.MaskOptions(dtype), False)
        plan.start = start
    else:
        plan = Decode(batch, Window(start, shapes), turns, headers["codec"], colours, dtype)
    step, (ours, theirs) = plan.step([None], None), np.zeros((2, plan.sizes[0]), np.uint8)
    status = call(step.kernel, step.table, ours, file)
    if status == DONE and codec >= PNG and extent.prod() > 0:
        try:
            step.fallback(0, [theirs, file])
        except ValueError:  # the fault lies after the window, or after the last pixel
            return status
        assert np.array_equal(ours, theirs)
    return status


def damaged_sound(rng):
    bits = rng.choice([8, 16, 24])
    samples = random_sound(rng, rng.integers(1, 80), rng.integers(1, 4), bits)
    if (choice := rng.integers(4)) == 0:
        subtype = rng.choice(["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
        kind, file = rng.choice(["WAV", "WAVEX"]), io.BytesIO()
        soundfile.write(file, samples / 2**bits, 8000, subtype, format=kind)
        return np.frombuffer(flipped(file.getvalue(), rng), np.uint8)
    if choice == 1 and rng.random() < 0.3:
        soundfile.write(file := io.BytesIO(), rng.normal(0, 0.1, 3000), 8000, format="MP3")
        return np.frombuffer(flipped(file.getvalue(), rng), np.uint8)
    if choice == 1:
        return mutated(write_flac(rng, samples, bits, 8000), rng)
    return write_flac(rng, samples, bits, 8000, lambda frame: flipped(frame, rng))


def decode_sound(file, rng):
    sound = np.zeros(1, audio.SOUND)
    if (status := call(audio.READ_HEADER_KERNEL, sound, sound, file)) != DONE:
        return status
    codec, _, channels, frames, *_ = sound.item()
    if codec == audio.NO_CODEC or frames > _LARGEST:
        return DECLINED
    first = rng.integers(frames) * rng.integers(2)
    row = table_of(
        audio.EXCERPT, 1, first=first, frames=frames - first, channels=channels, type=INT32
    )
    fill(row, libav=address_of(libav()), mp3_codec=decoder_named("mp3float"))
    ours = np.zeros((frames - first, channels), np.int32)
    status = call(audio.DECODE_SOUND_KERNEL, row, ours, file)
    if status == DONE and codec < audio.REALS:
        try:
            theirs, _ = soundfile.read(io.BytesIO(file), dtype="int32", always_2d=True)
        except soundfile.LibsndfileError:  # over metadata that the kernel passes by
            return status
        assert len(theirs) < frames or np.array_equal(ours, theirs[first:])
    return status


if __name__ == "__main__":
    rng, kind, count = np.random.default_rng(0), sys.argv[1], int(sys.argv[2])
    if kind in ("png", "sound"):
        files = ((damaged_png if kind == "png" else damaged_sound)(rng) for _ in range(count))
    else:
        originals = list({"jpeg": jpegs, "webp": webps}[kind]())
        files = (mutated(originals[n % len(originals)], rng) for n in range(count))
    statuses = Counter((decode_sound if kind == "sound" else decode)(file, rng) for file in files)
    print(*(statuses[status] for status in (ABORTED, DONE, DECLINED, CUT_SHORT)))
