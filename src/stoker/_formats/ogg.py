"""Ogg, which holds sound and video alike."""

from typing import IO

_LONGEST_PAGE = 27 + 255 + 255 * 255


def has_last_page(file: IO[bytes], size: int) -> bool:
    """Whether a whole page that ends its stream lies near the end of the file."""
    file.seek(max(size - 2 * _LONGEST_PAGE, 0))
    tail = file.read()
    place = len(tail)
    while (place := tail.rfind(b"OggS\0", 0, place)) >= 0:
        page = tail[place:]
        is_last = len(page) > 27 and page[5] & 4
        if is_last and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]]):
            return True
    return False
