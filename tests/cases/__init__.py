"""The contract tests' cases, in a module for each family of operators, and the data they share.

A module has `CASES`, which maps an operator's name to its input (four samples, or None) and a
function of that input's node (or of a folder of images). It calls operators through its own `fn`.
"""

from support import encode, picture

# Ragged, with one pixel and with none. No file can hold an empty image.
IMAGES = [picture(*size, seed=i) for i, size in enumerate([(30, 41), (1, 1), (17, 9), (8, 64)])]
EMPTY = [picture(0, 5), *IMAGES[1:]]
FILES = [encode(pixels, "PNG" if i == 2 else "JPEG") for i, pixels in enumerate(IMAGES)]


def fraction(fn):
    return fn.random.uniform(range=[0, 1])
