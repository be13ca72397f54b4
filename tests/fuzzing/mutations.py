"""Damage to bytes, to text, and to what JSON holds."""

import copy
import json
import math
import re

_EDGES = [0, 1, 2, 3, 7, 8, 15, 16, 63, 64, 100, 511, 512, 4096, 10**6, 10**18, 10**30] + [
    (1 << bits) + step for bits in (7, 8, 15, 16, 29, 31, 32, 62, 63, 64) for step in (-1, 0)
]
_REALS = [0.5, 1e-45, 1e-7, 1e9, 3e38, 1e39, 1e308, math.inf, math.nan]
_TOKENS = [
    *" \t\n\r\0\x1a\"'\\/,;|#.-+e_[]{}():=\xa0\ufeff\u2028é猫²٣",
    *["\r\n", '""', "..", "null", "NaN", "true", "1e999", "\\u0000", "\\ud800", "a.jpg", "label"],
]
_NUMBER = re.compile(rb"\d+")


def integer(rng):
    return rng.choice(_EDGES) * rng.choice([1, 1, 1, -1])


def real(rng):
    return rng.choice(_REALS) * rng.choice([1, 1, -1])


def _times(rng):
    return range(rng.choice([1, 1, 1, 2, 2, 3, 6]))


def of_bytes(rng, data, landmarks=(), reach=32):
    """Most changes fall within `reach` bytes after one of the `landmarks`."""
    data = bytearray(data)
    for _ in _times(rng):
        at, size = rng.randrange(len(data) + 1), rng.choice([1, 1, 2, 4, 8, 40, 512])
        if landmarks and rng.random() < 0.7:
            at = min(rng.choice(landmarks) + rng.randrange(reach), len(data))
        width, other = rng.choice([1, 1, 2, 4, 8]), rng.randrange(len(data) + 1)
        order = rng.choice(["little", "big"])
        old = int.from_bytes(data[at : at + width], order)
        match rng.randrange(12):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + size]
            case 2:
                data[at:at] = rng.choice([rng.randbytes(size), data[other : other + size]])
            case 3:
                data[at : at + size] = data[other : other + size].ljust(size, b"\0")
            case 4:
                data[at : at + size] = bytes([rng.choice([0, 0x7F, 0x80, 0xFF])]) * size
            case 5 | 6:
                data[at : at + width] = rng.randbytes(width)
            case kind:
                flipped, near = old ^ 1 << rng.randrange(8 * width), old + rng.randint(-9, 9)
                new = integer(rng) if kind < 9 else rng.choice([flipped, near])
                data[at : at + width] = (new % 256**width).to_bytes(width, order)
    return bytes(data)


def of_text(rng, text):
    """Takes and gives bytes."""
    for _ in _times(rng):
        at, lines = rng.randrange(len(text) + 1), text.splitlines(keepends=True) or [b""]
        token, line = rng.choice(_TOKENS).encode(), rng.randrange(len(lines))
        match rng.randrange(12):
            case 0:
                text = of_bytes(rng, text)
            case 1 | 2 | 3 if found := _NUMBER.search(text, at):
                number = rng.choice([integer(rng), real(rng), int(found[0][:9]) + 1])
                text = text[: found.start()] + str(number).encode() + text[found.end() :]
            case 4:
                lines[line:line] = [rng.choice(lines)]
                text = b"".join(lines)
            case 5:
                text = b"".join(lines[:line] + lines[line + 1 :])
            case 6 if len(text) < 10_000:
                text = text.replace(text[at : at + 1] or b" ", token)
            case 7 if rng.random() < 0.1:  # for whatever takes quadratic time, or recurses
                unit = rng.choice([token, token + b"1", text[at : at + 3]])
                text = text[:at] + unit * rng.choice([100, 5000, 50_000]) + text[at:]
            case 8 if rng.random() < 0.3:
                encoding = rng.choice(["utf-16", "utf-16-be", "utf-32", "utf-8-sig"])
                text = text.decode(errors="replace").encode(encoding)
            case _:
                text = text[:at] + token + text[at + rng.choice([0, 0, 1, 3]) :]
    return text


def of_tree(rng, tree):
    """A copy of nested lists and dicts, with some items changed."""
    holder = [copy.deepcopy(tree)]
    for _ in _times(rng):
        places = list(_places(holder))
        (parent, key), (donor, its) = rng.choice(places), rng.choice(places)
        value, roll = parent[key], rng.random()
        if roll < 0.1 and parent is not holder:
            del parent[key]
        elif roll < 0.25:
            parent[key] = copy.deepcopy(donor[its])
        elif roll < 0.7 and isinstance(value, int | float):
            parent[key] = rng.choice([integer(rng), integer(rng), real(rng), value + 1, -value])
        elif roll < 0.6 and isinstance(value, str):
            parent[key] = of_text(rng, value.encode(errors="replace")).decode(errors="replace")
        elif roll < 0.6 and isinstance(value, list):
            parent[key] = rng.choice([value[1:], value + value[:1], value[::-1], value[:1]])
        else:
            others = [None, True, "", "\ud800", [], {}, [[]], [value], {"a": value}, str(value)]
            parent[key] = rng.choice([*others, integer(rng), real(rng)])
    return holder[0]


def _places(parent):
    for key in range(len(parent)) if isinstance(parent, list) else parent:
        yield parent, key
        if isinstance(parent[key], list | dict):
            yield from _places(parent[key])


def of_json(rng, tree):
    if rng.random() < 0.25:
        return of_text(rng, json.dumps(tree, indent=rng.choice([None, 0])).encode())
    return json.dumps(of_tree(rng, tree)).encode()
