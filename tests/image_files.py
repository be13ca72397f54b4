"""Writes the kinds of image file that Pillow cannot, and lists an example of every kind."""

import base64
import io
import itertools
import struct
import zlib
from typing import NamedTuple

import imagecodecs
import numpy as np
from PIL import Image
from support import encode, picture

HEIGHT, WIDTH = 21, 34
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
ADAM7 += [(1, 0, 2, 1)]


def as_array(file):
    return np.frombuffer(bytes(file), np.uint8)


def noise(channels, bits=8, dtype=None):
    values = np.random.default_rng(channels).integers(0, 2**bits, (HEIGHT, WIDTH, channels))
    return values.astype(dtype or np.min_scalar_type(2**bits - 1))


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def _rows(pixels, bits):
    """Each row's samples, packed with the high bit first."""
    big_endian = pixels.astype(pixels.dtype.newbyteorder(">"))[..., None].view(np.uint8)
    digits = np.unpackbits(big_endian, axis=-1)[..., -bits:]
    return np.packbits(digits.reshape(len(pixels), -1), axis=1)


def png(pixels, bits=8, colour_type=None, size=None, interlaced=False, **chunks):
    height, width = size or pixels.shape[:2]
    colour_type = colour_type or {1: 0, 2: 4, 3: 2, 4: 6}[pixels.shape[2]]
    passes = (
        [pixels[y::down, x::across] for y, x, down, across in ADAM7] if interlaced else [pixels]
    )
    rows = b"".join(np.pad(_rows(part, bits), ((0, 0), (1, 0))).tobytes() for part in passes)
    header = struct.pack(">IIBB2x?", width, height, bits, colour_type, interlaced)
    return png_of_chunks([("IHDR", header), *chunks.items(), ("IDAT", zlib.compress(rows))])


def png_of_chunks(chunks):
    file = b"\x89PNG\r\n\x1a\n"
    for name, body in [*chunks, ("IEND", b"")]:
        named = name.encode() + body
        file += struct.pack(">I", len(body)) + named + struct.pack(">I", zlib.crc32(named))
    return file


def filtered_rows(pixels, bits, filters):
    """The bytes that a PNG compresses, with one of its five filters for each row."""
    rows, step = _rows(pixels, bits).astype(np.int64), (bits * pixels.shape[2] + 7) // 8
    padded = np.pad(rows, ((1, 0), (step, 0)))
    left, up, corner = padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]
    neighbours = np.array([left, up, corner])
    paeth = np.abs(left + up - corner - neighbours).argmin(axis=0).choose(neighbours)
    guesses = np.choose(np.c_[filters], [0 * left, left, up, (left + up) // 2, paeth])
    return np.c_[filters, rows - guesses].astype(np.uint8).tobytes()


PNG_KINDS = [
    (0, 1, (1, 2, 4, 8, 16)),
    (2, 3, (8, 16)),
    (3, 1, (1, 2, 4, 8)),
    (4, 2, (8, 16)),
    (6, 4, (8, 16)),
]
PNG_KINDS = [(kind, channels, bits) for kind, channels, depths in PNG_KINDS for bits in depths]


def random_png(rng, kind, height, width, pixels=None, edit=bytes, after=()):
    """A PNG with random filters, zlib settings and chunks. `edit` may damage its stream."""
    colour_type, channels, bits = kind
    if pixels is None:
        steps = rng.geometric(rng.choice([0.01, 0.4, 0.97]), (height, width, channels)) - 1
        pixels = steps.cumsum(axis=rng.integers(2)) * rng.choice([1, 251]) % 2**bits
    filters = rng.choice(rng.integers(0, 5, rng.integers(1, 6)), height)
    rows = filtered_rows(pixels.astype(np.uint16 if bits == 16 else np.uint8), bits, filters)
    level, window, memory, strategy = map(int, rng.integers([0, 9, 1, 0], [10, 16, 10, 5]))
    compressor, cut = zlib.compressobj(level, 8, window, memory, strategy), rng.integers(len(rows))
    stream = compressor.compress(rows[:cut]) + compressor.flush(rng.integers(4))
    stream = edit(stream + compressor.compress(rows[cut:]) + compressor.flush())
    ends = [0, *sorted(rng.integers(0, len(stream) + 1, rng.integers(4))), len(stream)]
    chunks = [("IHDR", struct.pack(">IIBB3x", width, height, bits, colour_type))]
    chunks += [("PLTE", rng.bytes(3 * rng.choice([2**bits, 1 + 2**bits // 2])))] * (
        colour_type == 3
    )
    chunks += [("IDAT", stream[start:end]) for start, end in itertools.pairwise(ends)]
    return np.frombuffer(png_of_chunks([*chunks, *after]), np.uint8)


def tiff(pixels, bits=None, photometric=None, tags=None):
    """Uncompressed and big-endian, with the directory before the pixels."""
    height, width, channels = pixels.shape
    bits = bits or 8 * pixels.itemsize
    strip = _rows(pixels, bits).tobytes()
    tags = {
        256: [width],
        257: [height],
        258: [bits] * channels,
        259: [1],
        262: [(2 if channels > 2 else 1) if photometric is None else photometric],
        273: [0],
        277: [channels],
        278: [height],
        279: [len(strip)],
        339: [" uif".index(pixels.dtype.kind)] * channels,
    } | (tags or {})
    start = 14 + 12 * len(tags)
    tags[273] = [start + sum(2 * len(values) for values in tags.values() if len(values) > 2)]
    entries = lists = b""
    for tag, values in sorted(tags.items()):
        field = struct.pack(f">{len(values)}H", *values).ljust(4, b"\0")
        if len(values) > 2:
            field, lists = struct.pack(">I", start + len(lists)), lists + field
        entries += struct.pack(">HHI", tag, 3, len(values)) + field
    return b"MM\0*" + struct.pack(">IH", 8, len(tags)) + entries + bytes(4) + lists + strip


def run_length_bmp(indices, palette):
    height, width = indices.shape
    runs = np.dstack([np.ones_like(indices), indices])[::-1].reshape(height, -1)
    data = np.pad(runs, ((0, 0), (0, 2))).tobytes() + b"\0\1"
    colours = np.pad(palette[:, ::-1], ((0, 0), (0, 1))).tobytes()
    start = 54 + len(colours)
    header = struct.pack("<IiiHHII8xI4x", 40, width, height, 1, 8, 1, len(data), len(palette))
    return struct.pack("<2sI4xI", b"BM", start + len(data), start) + header + colours + data


def pnm(pixels, maximum=255, plain=False):
    height, width, channels = pixels.shape
    header = f"P{(2 if plain else 5) + (channels == 3)}\n# a comment\n{width} {height}\n{maximum}\n"
    if plain:
        return (header + " ".join(map(str, pixels.ravel())) + "\n").encode()
    return header.encode() + pixels.astype(">u2" if maximum > 255 else "u1").tobytes()


def pillow_reads(file, mode=None):
    image = Image.open(io.BytesIO(file))
    return np.atleast_3d(np.array(image.convert(mode) if mode else image))


def opaque(pixels):
    return np.dstack([pixels, np.full_like(pixels[..., :1], 255)])


class Example(NamedTuple):
    file: np.ndarray
    pixels: np.ndarray  # with all of the file's channels, at full depth
    peak: int


EXAMPLES = {}
PHOTO = picture(HEIGHT, WIDTH)

# picture(16, 16) at quality 30, recoded by `jpegtran -arithmetic`.
ARITHMETIC_JPEG = base64.b64decode(
    "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDABsSFBcUERsXFhceHBsgKEIrKCUlKFE6PTBCYFVlZF9VXVtqeJmBanGQc1tdhbWG"
    "kJ6jq62rZ4C8ybqmx5moq6T/2wBDARweHigjKE4rK06kbl1upKSkpKSkpKSkpKSkpKSkpKSkpKSkpKSkpKSkpKSkpKSkpKSk"
    "pKSkpKSkpKSkpKSkpKT/yQARCAAQABADASIAAhEBAxEB/8wACgAQEAUBEBEF/9oADAMBAAIRAxEAPwDRvxsKMyml5sc2Tw0Z"
    "mjH0UkHzIF4X/ilKZBexMOmY+IQgteOgBxeUOqD/2Q=="
)


def _add(name, file, pixels=None, peak=255):
    """`pixels` may be the mode in which Pillow reads them."""
    if not isinstance(pixels, np.ndarray):
        pixels = pillow_reads(file, pixels)
    EXAMPLES[name] = Example(as_array(file), pixels, peak)


def _add_jpeg():
    _add("jpeg", encode(PHOTO))
    _add("jpeg-grey", encode(PHOTO[..., :1]))
    _add("jpeg-422-restarts", encode(PHOTO, subsampling=1, restart_marker_blocks=2))
    _add("jpeg-411", imagecodecs.jpeg8_encode(PHOTO, subsampling="411"))
    _add("jpeg-progressive", encode(PHOTO, progressive=True))
    _add("jpeg-progressive-restarts", encode(PHOTO, progressive=True, restart_marker_rows=1))
    _add("jpeg-rgb", encode(PHOTO, keep_rgb=True))
    _add("jpeg-arithmetic", ARITHMETIC_JPEG, pillow_reads(encode(picture(16, 16), quality=30)))
    inks = picture(HEIGHT, WIDTH, 4)
    for space in ("cmyk", "ycck"):
        file = imagecodecs.jpeg8_encode(inks, colorspace="cmyk", outcolorspace=space)
        _add(f"jpeg-{space}", file, opaque(pillow_reads(file, "RGB")))
    deep = imagecodecs.jpeg8_encode(PHOTO.astype(np.uint16) * 16, bitspersample=12)
    _add("jpeg-3x12", deep, imagecodecs.jpeg8_decode(deep), 4095)
    for channels, bits in ((1, 8), (3, 8), (1, 12), (1, 16)):
        pixels = noise(channels, bits)
        file = imagecodecs.jpeg8_encode(pixels.squeeze(), lossless=True, bitspersample=bits)
        _add(f"jpeg-lossless-{channels}x{bits}", file, pixels, 2**bits - 1)


def _add_lossless():
    for channels in (1, 2, 3, 4):
        for bits in (8, 16):
            pixels, kind, peak = noise(channels, bits), f"{channels}x{bits}", 2**bits - 1
            pixels[0, 0] = peak
            _add(f"png-{kind}", imagecodecs.png_encode(pixels.squeeze()), pixels, peak)
            _add(
                f"tiff-{kind}", tiff(pixels, tags={} if channels % 2 else {338: [2]}), pixels, peak
            )
            _add(f"jp2-{kind}", imagecodecs.jpeg2k_encode(pixels.squeeze(), level=0), pixels, peak)
            if channels % 2:
                _add(f"pnm-{kind}", pnm(pixels, peak), pixels, peak)
    for bits in (1, 2, 4):
        _add(f"png-1x{bits}", png(noise(1, bits), bits), noise(1, bits), 2**bits - 1)
        _add(f"tiff-1x{bits}", tiff(noise(1, bits), bits), noise(1, bits), 2**bits - 1)
    for channels, bits in ((1, 2), (3, 8), (4, 16)):
        pixels = noise(channels, bits)
        _add(f"png-interlaced-{bits}", png(pixels, bits, interlaced=True), pixels, 2**bits - 1)
    _add("pnm-3x10", pnm(noise(3, 10), 1023), noise(3, 10), 1023)
    _add("pnm-text", pnm(noise(3), plain=True), noise(3))
    _add("pbm", saved(Image.fromarray(PHOTO).convert("1"), "PPM"), "L")
    _add("pbm-text", b"P1 3 2\n01 0 # a comment\n110", "L")
    _add("j2k", imagecodecs.jpeg2k_encode(noise(3), level=0, codecformat="j2k"), noise(3))
    _add("jp2-tiled", encode(noise(3), "JPEG2000", tile_size=(16, 16)), noise(3))
    deep = noise(3, 12)
    _add("jp2-3x12", imagecodecs.jpeg2k_encode(deep, level=0, bitspersample=12), deep, 4095)


def _add_palettes():
    for colours in (2, 16, 200):
        image = Image.fromarray(PHOTO).quantize(colours)
        for format in ("png", "bmp", "gif"):
            _add(
                f"{format}-palette-{colours}", saved(image, format), np.array(image.convert("RGB"))
            )
    _add("png-palette-transparent", saved(image, "png", transparency=3), "RGB")
    _add("gif-transparent", saved(image, "gif", transparency=3, disposal=2), "RGB")
    _add("gif-animated", saved(image, "gif", save_all=True, append_images=[image.rotate(9)]), "RGB")
    indices, colours = noise(1, 4)[..., 0], noise(3)[0]
    _add("bmp-run-length", run_length_bmp(indices, colours), colours[indices])
    two_tone = Image.frombytes("P", (WIDTH, HEIGHT), noise(1, 1).tobytes())
    two_tone.putpalette([0, 0, 0, 255, 255, 255])
    _add("bmp-palette-grey", saved(two_tone, "bmp"), noise(1, 1) * 255)
    palette = np.random.default_rng(0).integers(0, 2**16, (16, 3), np.uint16)
    file = tiff(noise(1, 4), 4, photometric=3, tags={320: palette.T.ravel().tolist()})
    _add("tiff-palette", file, palette[noise(1, 4)[..., 0]], 65535)


def _add_tiff():
    image = Image.fromarray(PHOTO)
    for compression in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"):
        _add(f"tiff-{compression.split('_')[-1]}", saved(image, "tiff", compression=compression))
    _add("tiff-fax", saved(image.convert("1"), "tiff", compression="group4"), "L")
    _add("tiff-ycbcr", saved(image.convert("YCbCr"), "tiff", compression="jpeg"), "RGB")
    _add("tiff-cmyk", saved(image.convert("CMYK"), "tiff"), opaque(PHOTO))
    _add("tiff-premultiplied", tiff(noise(4), tags={338: [1]}), noise(4))
    _add("tiff-white-is-zero", tiff(noise(1, 1), 1, photometric=0), 1 - noise(1, 1), 1)
    _add("tiff-3-bands", tiff(noise(3), photometric=1, tags={338: [0] * 2}), noise(3))
    _add("tiff-6x16", tiff(noise(6, 16), photometric=1, tags={338: [0] * 5}), noise(6, 16), 65535)
    _add("tiff-3x12", tiff(noise(3, 12), 12), noise(3, 12), 4095)
    _add("tiff-signed", tiff(noise(1, 15, np.int16)), noise(1, 15), 32767)
    reals = (noise(3) / 255).astype(np.float32)
    _add("tiff-3xfloat", tiff(reals), reals, 1)
    _add("tiff-1xfloat", encode(reals[..., :1], "tiff", compression="tiff_lzw"), reals[..., :1], 1)
    _add("tiff-big", imagecodecs.tiff_encode(PHOTO, bigtiff=True, photometric="rgb"), PHOTO)
    _add("tiff-tiled", imagecodecs.tiff_encode(PHOTO, tile=(16, 16), photometric="rgb"), PHOTO)
    for bits in (8, 16):
        planes = np.moveaxis(noise(3, bits), 2, 0).copy()
        file = imagecodecs.tiff_encode(planes, planarconfig="separate", photometric="rgb")
        _add(f"tiff-planar-3x{bits}", file, noise(3, bits), 2**bits - 1)


def _add_others():
    image = Image.fromarray(PHOTO)
    _add("bmp", saved(image, "bmp"), PHOTO)
    _add("bmp-1x1", saved(image.convert("1"), "bmp"), "L")
    _add("bmp-4x8", encode(noise(4), "bmp"), opaque(noise(4)[..., :3]))
    for name, pixels in (("", PHOTO), ("-alpha", noise(4))):
        _add(f"webp{name}", encode(pixels, "webp"))
        _add(f"webp-lossless{name}", encode(pixels, "webp", lossless=True, exact=True), pixels)
        _add(f"avif{name}", encode(pixels, "avif", speed=10))
    _add("webp-animated", saved(image, "webp", save_all=True, append_images=[image.rotate(9)]))
    deep = imagecodecs.avif_encode(noise(3, 10), level=100, bitspersample=10, speed=10)
    _add("avif-3x10", deep, noise(3, 10), 1023)


for _add_family in (_add_jpeg, _add_lossless, _add_palettes, _add_tiff, _add_others):
    _add_family()
