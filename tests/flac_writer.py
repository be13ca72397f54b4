"""Writes FLAC with random choices, including those that common encoders never make."""

import numpy as np


def _bits(value, count):
    return format(int(value) % (1 << count), f"0{count}b") if count else ""


def _packed(text):
    text += "0" * (-len(text) % 8)
    return int(text, 2).to_bytes(len(text) // 8)


def _crc(data, polynomial, width):
    remainder = 0
    for byte in data:
        remainder ^= byte << width - 8
        for _ in range(8):
            remainder = remainder << 1 ^ (polynomial if remainder >> width - 1 else 0)
    return remainder.to_bytes(width // 8)


def _residuals(rng, values, order):
    size, width = len(values) + order, rng.integers(4, 6)
    halvings = rng.choice(
        [n for n in range(4) if size % 2**n == 0 and (size >> n > order or not n)]
    )
    text = _bits(width - 4, 2) + _bits(halvings, 4)
    for part in np.split(values, np.arange(1, 2**halvings) * (size >> halvings) - order):
        folded = [2 * int(it) if it >= 0 else -2 * int(it) - 1 for it in part]
        needed = max(folded, default=0).bit_length()
        parameter = max(needed - int(rng.integers(9)), 0)
        if parameter >= 2**width - 1 or rng.random() < 0.2:
            text += "1" * width + _bits(needed, 5) + "".join(_bits(it, needed) for it in part)
        else:
            codes = ("0" * (it >> parameter) + "1" + _bits(it, parameter) for it in folded)
            text += _bits(parameter, width) + "".join(codes)
    return text


def _subframe(rng, samples, bits):
    common = int(np.bitwise_or.reduce(samples))
    wasted = min((common & -common).bit_length() - 1, bits - 1) if common else 0
    samples, bits = samples >> wasted, bits - wasted
    flag = "1" + "0" * (wasted - 1) + "1" if wasted else "0"
    if np.ptp(samples) == 0:
        return _bits(0, 7) + flag + _bits(samples[0], bits)
    if rng.random() < 0.15:
        return _bits(1, 7) + flag + "".join(_bits(it, bits) for it in samples)
    is_fixed = rng.random() < 0.4
    order = min(rng.integers(5) if is_fixed else rng.integers(1, 33), len(samples) - 1)
    text = _bits(8 + order if is_fixed else 31 + order, 7) + flag
    text += "".join(_bits(it, bits) for it in samples[:order])
    if is_fixed:
        return text + _residuals(rng, np.diff(samples, order), order)
    precision = rng.integers(1, 16)
    weights = rng.integers(-(2 ** (precision - 1)), 2 ** (precision - 1), order)
    shift = rng.integers(precision - 1, 16)
    text += _bits(precision - 1, 4) + _bits(shift, 5)
    text += "".join(_bits(it, precision) for it in weights)
    guesses = np.convolve(samples[:-1], weights, "valid") >> shift
    return text + _residuals(rng, samples[order:] - guesses, order)


def write_flac(rng, samples, bits, rate, damage=bytes):
    """`samples` is int64, as (time, channels). `damage` changes frames before they are summed."""
    (length, channels), longest = samples.shape, int(rng.choice([16, 192, 256, 700]))
    is_variable, first = rng.random() < 0.5 and longest > 16, 0
    facts = _bits(16 if is_variable else longest, 16) + _bits(longest, 16) + "0" * 48
    facts += _bits(rate, 20) + _bits(channels - 1, 3) + _bits(bits - 1, 5) + _bits(length, 36)
    file = b"fLaC\0\0\0\x22" + _packed(facts) + bytes(16) + b"\x81\0\0\3\0\0\0"
    while first < length:
        block = samples[first : first + (rng.integers(16, longest + 1) if is_variable else longest)]
        planes, coding = [(it, bits) for it in block.T], channels - 1
        if channels == 2 and (coding := rng.choice([1, 8, 9, 10])) > 1:
            side, middle = (block[:, 0] - block[:, 1], bits + 1), (block.sum(axis=1) >> 1, bits)
            planes = [(planes[0], side), (side, planes[1]), (middle, side)][coding - 8]
        size_code = {192: 1, 256: 8}.get(len(block), 6 + (len(block) > 256))
        rate_code, depth = rng.choice([0, 13]), rng.choice([0, {8: 1, 16: 4, 24: 6}[bits]])
        head = _bits(0xFFF8 + is_variable, 16) + _bits(size_code, 4) + _bits(rate_code, 4)
        frame = _packed(head + _bits(coding, 4) + _bits(2 * depth, 4))
        frame += chr(first if is_variable else first // longest).encode(errors="surrogatepass")
        frame += (len(block) - 1).to_bytes(size_code - 5) if size_code in (6, 7) else b""
        frame += rate.to_bytes(2) if rate_code else b""
        frame += _crc(frame, 0x107, 8)
        frame += damage(_packed("".join(_subframe(rng, *plane) for plane in planes)))
        file, first = file + frame + _crc(frame, 0x18005, 16), first + len(block)
    return np.frombuffer(file, np.uint8)


def random_sound(rng, length, channels, bits):
    """Noise of any loudness, with a stretch of silence, and perhaps with unused low bits."""
    peak = 2 ** rng.integers(1, bits)
    samples = rng.integers(-peak, peak, (length, channels))
    samples[length // 2 : 3 * length // 4] = rng.integers(-1, 1)
    return samples & -(1 << rng.choice([0, 0, 3]))
