"""A baseline JPEG encoder for what Pillow cannot write: any sampling, and any Huffman tables."""

import struct

import numpy as np
from scipy.fft import dctn

ZIGZAG = [
    8 * y + (total - y)
    for total in range(15)
    for y in range(total + 1)[:: 1 if total % 2 else -1]
    if y < 8 and total - y < 8
]
DC_SYMBOLS = list(range(12))
AC_SYMBOLS = [0x00, 0xF0] + [run << 4 | size for run in range(16) for size in range(1, 11)]


def segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def random_code(symbols, rng):
    """A table's definition, and each symbol's bits. Common symbols may get the longest codes."""
    lengths = [1, 1]
    while len(lengths) <= len(symbols):  # the spare leaf is the forbidden code of all ones
        shorter = [index for index, length in enumerate(lengths) if length < 16]
        index = shorter[-1] if rng.random() < 0.4 else rng.choice(shorter)
        lengths += [lengths.pop(index) + 1] * 2
    lengths, order = sorted(lengths)[:-1], rng.permutation(symbols).tolist()
    codes, code, previous = {}, 0, 0
    for symbol, length in zip(order, lengths, strict=True):
        code <<= length - previous
        codes[symbol], code, previous = f"{code:0{length}b}", code + 1, length
    return bytes([lengths.count(length) for length in range(1, 17)] + order), codes


def coded(value, run, codes):
    size = abs(value).bit_length()
    bits = f"{value if value > 0 else value + (1 << size) - 1:0{size}b}" if size else ""
    return codes[run << 4 | size] + bits


def block_bits(coefficients, prediction, dc, ac):
    bits, run = coded(coefficients[0] - prediction, 0, dc), 0
    for value in coefficients[1:]:
        if value:
            bits += ac[0xF0] * (run // 16) + coded(value, run % 16, ac)
        run = 0 if value else run + 1
    return bits + (ac[0] if run else "")


def stuffed(bits):
    bits += "1" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")


def write_jpeg(pixels, sampling, restart_interval, seed):
    """Takes the channels as Y, Cb and Cr. `sampling` has (across, down) for each."""
    rng = np.random.default_rng(seed)
    height, width, count = pixels.shape
    file, frame, scan = b"\xff\xd8", struct.pack(">BHHB", 8, height, width, count), bytes([count])
    blocks = sampling if count > 1 else [(1, 1)]
    wide, tall = np.max(blocks, axis=0)
    padded = np.pad(
        pixels - 128.0, [(0, -height % (8 * tall)), (0, -width % (8 * wide)), (0, 0)], "edge"
    )
    components = []
    for index, (across, down) in enumerate(blocks):
        is_wide = rng.random() < 0.3
        steps = rng.integers(1, 300 if is_wide else 20, 64)
        (dc_table, dc), (ac_table, ac) = random_code(DC_SYMBOLS, rng), random_code(AC_SYMBOLS, rng)
        file += segment(
            0xDB, bytes([is_wide << 4 | index]) + steps.astype(">u2" if is_wide else "u1").tobytes()
        )
        file += segment(0xC4, bytes([index]) + dc_table + bytes([0x10 | index]) + ac_table)
        frame += bytes([index + 1, sampling[index][0] << 4 | sampling[index][1], index])
        scan += bytes([index + 1, index * 0x11])
        components.append((padded[:: tall // down, :: wide // across, index], steps, dc, ac))
    file += segment(0xC1, frame) + segment(0xDD, struct.pack(">H", restart_interval))
    file += segment(0xDA, scan + b"\0\x3f\0")

    bits, predictions = "", [0] * count
    mcus = np.ndindex(padded.shape[0] // (8 * tall), padded.shape[1] // (8 * wide))
    for number, (row, column) in enumerate(mcus):
        if restart_interval and number and number % restart_interval == 0:
            file += stuffed(bits) + bytes([0xFF, 0xD0 + (number // restart_interval - 1) % 8])
            bits, predictions = "", [0] * count
        for index, ((across, down), (plane, steps, dc, ac)) in enumerate(
            zip(blocks, components, strict=True)
        ):
            for y, x in np.ndindex(down, across):
                top, left = 8 * (row * down + y), 8 * (column * across + x)
                spectrum = dctn(plane[top : top + 8, left : left + 8], norm="ortho").ravel()
                coefficients = np.rint(spectrum[ZIGZAG] / steps).astype(int).tolist()
                bits += block_bits(coefficients, predictions[index], dc, ac)
                predictions[index] = coefficients[0]
    return np.frombuffer(file + stuffed(bits) + b"\xff\xd9", np.uint8)
