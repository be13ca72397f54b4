"""Our JPEG decoder, and the headers of all image formats."""

import io
import re
from functools import cache

import numpy as np
from image_files import EXAMPLES, exif
from jpeg_writer import write_jpeg
from PIL import Image
from support import build, encode, picture

from fuzzing import mutations
from fuzzing.verdicts import Refused, runs
from stoker import fn, types

_FILES = 16  # in a case


@cache
def _jpegs():
    files = []
    for seed in range(24):
        pixels = picture(9 + 5 * (seed % 7), 50 - 8 * (seed % 5), 3 if seed % 6 else 1, seed)
        options = {"subsampling": seed % 3, "optimize": seed % 5 < 2, "progressive": seed >= 12}
        more = {"restart_marker_blocks": seed % 2 * 2, "quality": (30, 75, 98, 90)[seed % 4]}
        files.append(encode(pixels, exif=exif(1 + seed % 8), **options, **more))
    for seed, luma in enumerate([(1, 2), (4, 2), (3, 1), (2, 2)]):
        files.append(write_jpeg(picture(33, 35), [luma, (1, 1), (1, 1)], seed % 2, seed))
    return [bytes(file) for file in files]


def _damaged_jpeg(rng):
    file = rng.choice(_jpegs())
    if rng.random() < 0.5:
        markers = [found.start() for found in re.finditer(rb"\xff[^\0]", file)]
        return mutations.of_bytes(rng, file, markers, 20)
    data = bytearray(file)  # a few bits of the scans, which mostly leaves it decodable
    for _ in range(rng.randint(1, 3)):
        data[rng.randrange(file.index(b"\xff\xda"), len(file))] ^= 1 << rng.randrange(8)
    return bytes(data)


def _decoded(files, decode):
    batches = [[np.frombuffer(file, np.uint8)] for file in files]
    pipeline = build(lambda _: decode(fn.external_source(batches)), batch_size=1)
    results = [outputs and outputs[0][0] for outputs in runs(pipeline, len(files))]
    if all(result is None for result in results):
        raise Refused
    return results


def _by_pillow(file):
    try:
        image = Image.open(io.BytesIO(file))
        return np.array(image.convert("RGB")) if image.mode in ("L", "RGB") else None
    except Exception:
        return None


def _without_fill(file):
    """libjpeg-turbo reads FF FF 00 as FF 00, but keeps what its first try at the block wrote."""
    return re.sub(rb"\xff+\0", b"\xff\0", file)


def jpeg(rng, folder):
    """A whole image must have Pillow's pixels. Regions need only stay in bounds."""
    files = [_damaged_jpeg(rng) for _ in range(_FILES)]
    if rng.random() < 0.4:
        colours = rng.choice([types.RGB, types.GRAY, types.YCbCr])
        area = {"random_area": [0.01, 1.0], "seed": rng.randrange(1000)}
        _decoded(files, lambda x: fn.decoders.image_random_crop(x, output_type=colours, **area))
        return
    options = {"adjust_orientation": False, "accept_damage": rng.random() < 0.7}
    results = _decoded(files, lambda x: fn.decoders.image(x, **options))
    for number, (file, ours) in enumerate(zip(files, results, strict=True)):
        if ours is not None and (theirs := _by_pillow(file)) is not None:
            is_right = np.array_equal(ours, theirs)
            is_right = is_right or np.array_equal(ours, _by_pillow(_without_fill(file)))
            assert is_right, f"other pixels than Pillow's, in file {number}"


def images(rng, folder):
    examples = [EXAMPLES[name].file.tobytes() for name in rng.sample(sorted(EXAMPLES), _FILES)]
    files = [mutations.of_bytes(rng, file, [0, 32, 64, len(file) - 128], 96) for file in examples]
    colours = rng.choice([types.RGB, types.GRAY, types.YCbCr, types.ANY_DATA])
    dtype = rng.choice([types.UINT8, types.UINT8, types.UINT16, types.FLOAT])
    pages = rng.choice(["first", "all"] if colours is types.ANY_DATA else ["first"])
    if rng.random() < 0.2:
        _decoded(files, lambda x: fn.decoders.mask(x, dtype=dtype, pages=pages, accept_lossy=True))
        return
    _decoded(files, lambda x: fn.decoders.image(x, output_type=colours, dtype=dtype, pages=pages))
