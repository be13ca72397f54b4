"""A JPEG encoder for what Pillow cannot write: any sampling, Huffman tables and scans."""

import itertools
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


def transformed(pixels, sampling, rng):
    """The quantisation tables, and each component's (rows, columns, 64) coefficients."""
    height, width, _ = pixels.shape
    wide, tall = np.max(sampling, axis=0)
    padded = np.pad(
        pixels - 128.0, [(0, -height % (8 * tall)), (0, -width % (8 * wide)), (0, 0)], "edge"
    )
    tables, components = b"", []
    for index, (across, down) in enumerate(sampling):
        is_wide = rng.random() < 0.3
        steps = rng.integers(1, 300 if is_wide else 20, 64)
        tables += segment(
            0xDB, bytes([is_wide << 4 | index]) + steps.astype(">u2" if is_wide else "u1").tobytes()
        )
        plane = padded[:: tall // down, :: wide // across, index]
        blocks = plane.reshape(len(plane) // 8, 8, -1, 8).swapaxes(1, 2)
        spectra = dctn(blocks, axes=(2, 3), norm="ortho").reshape(*blocks.shape[:2], 64)
        components.append(np.rint(spectra[..., ZIGZAG] / steps).astype(int))
    return tables, components


def units(components, sampling, chosen, size):
    """A scan's MCUs, or its blocks if it has one component: lists of (component, block)."""
    if len(chosen) == 1:
        shares = np.divide(sampling[chosen[0]], np.max(sampling, axis=0))[::-1]
        for place in np.ndindex(*np.ceil(np.ceil(size * shares) / 8).astype(int)):
            yield [(chosen[0], components[chosen[0]][place].tolist())]
        return
    for row, column in np.ndindex(*np.array(components[0].shape[:2]) // sampling[0][::-1]):
        yield [
            (index, components[index][row * down + y, column * across + x].tolist())
            for index in chosen
            for across, down in [sampling[index]]
            for y, x in np.ndindex(down, across)
        ]


def sequential_bits(blocks, dc, ac):
    bits, predictions = "", {}
    for index, block in blocks:
        bits += block_bits(block, predictions.get(index, 0), dc[index], ac[index])
        predictions[index] = block[0]
    return bits


def dc_bits(blocks, dc, shift, refines):
    bits, predictions = "", {}
    for index, block in blocks:
        value = block[0] >> shift
        bits += (
            str(value & 1) if refines else coded(value - predictions.get(index, 0), 0, dc[index])
        )
        predictions[index] = value
    return bits


def band_bits(blocks, ac, band, shift, refines):
    bits, ended, owed = "", 0, ""

    def end_of_bands():
        size = ended.bit_length() - 1
        return ac[size << 4] + f"{ended:b}"[1:] + owed if ended else ""

    for _, block in blocks:
        values = [(abs(value) >> shift) * (1 if value > 0 else -1) for value in block[band]]
        is_new = [abs(value) == 1 if refines else value != 0 for value in values]
        run, corrections = 0, ""
        for place, value in enumerate(values):
            if value and any(is_new[place:]):
                bits, ended, owed = bits + end_of_bands(), 0, ""
                while run > 15:
                    bits, corrections, run = bits + ac[0xF0] + corrections, "", run - 16
            if is_new[place]:
                bits, corrections, run = bits + coded(value, run, ac) + corrections, "", 0
            elif value:
                corrections += str(value & 1)
            else:
                run += 1
        if run or corrections:
            ended, owed = ended + 1, owed + corrections
    return bits + end_of_bands()


def random_scans(count, rng):
    """Components, first and last coefficient, and low bits left out; and whether it refines."""
    groups = [[[0]], [[0, 1, 2]], [[0], [1, 2]], [[0, 2], [1]], [[0], [1], [2]]]
    groups = groups[rng.integers(1, 5) if count > 1 else 0]
    bands = [(group, 0, 0) for group in groups]
    for index in range(count):
        cuts = sorted({1, 64, *rng.integers(1, 64, rng.integers(3)).tolist()})
        bands += [([index], first, end - 1) for first, end in itertools.pairwise(cuts)]
    scans = []
    for number, band in enumerate(bands):
        most, times = int(rng.integers(4)), np.sort(rng.random(4))
        times[0] -= number < len(groups)  # DC values come first
        scans += [(times[n], *band, most - n, n > 0) for n in range(most + 1)]
    return [scan[1:] for scan in sorted(scans)]


def write_jpeg(pixels, sampling, restart_interval, seed, progressive=False):
    """Takes the channels as Y, Cb and Cr. `sampling` has (across, down) for each."""
    rng = np.random.default_rng(seed)
    height, width, count = pixels.shape
    frame = struct.pack(">BHHB", 8, height, width, count)
    for index, (across, down) in enumerate(sampling):
        frame += bytes([index + 1, across << 4 | down, index])
    sampling = sampling if count > 1 else [(1, 1)]
    tables, components = transformed(pixels, sampling, rng)
    file = b"\xff\xd8" + tables + segment(0xC2 if progressive else 0xC1, frame)
    symbols = AC_SYMBOLS + [run << 4 for run in range(1, 15)] * progressive
    scans = random_scans(count, rng) if progressive else [(range(count), 0, 63, 0, False)]
    for chosen, first, last, shift, refines in scans:
        header, dc, ac = bytes([len(chosen)]), {}, {}
        for index in chosen:
            dc_table, dc[index] = random_code(DC_SYMBOLS, rng)
            ac_table, ac[index] = random_code(symbols, rng)
            file += segment(0xC4, bytes([index]) + dc_table + bytes([0x10 | index]) + ac_table)
            header += bytes([index + 1, index * 0x11])
        interval = restart_interval * rng.integers(3) if progressive else restart_interval
        file += segment(0xDD, struct.pack(">H", interval))
        file += segment(0xDA, header + bytes([first, last, (shift + 1) * refines << 4 | shift]))
        scanned = list(units(components, sampling, chosen, np.array([height, width])))
        step = interval or len(scanned)
        for number, start in enumerate(range(0, len(scanned), step)):
            blocks = [block for unit in scanned[start : start + step] for block in unit]
            if not progressive:
                bits = sequential_bits(blocks, dc, ac)
            elif first == 0:
                bits = dc_bits(blocks, dc, shift, refines)
            else:
                bits = band_bits(blocks, ac[chosen[0]], slice(first, last + 1), shift, refines)
            file += bytes([0xFF, 0xD0 + (number - 1) % 8]) * (number > 0) + stuffed(bits)
    return np.frombuffer(file + b"\xff\xd9", np.uint8)
