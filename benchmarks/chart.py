"""Draws ratios as bars."""

import math
import statistics
from collections.abc import Mapping, Sequence

_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 720, 150, 60, 44, 24


def bars(ratios: Mapping[str, Sequence[float]]) -> str:
    """An SVG with a bar for each median, and a line through its range."""
    most = math.ceil(max((max(rounds) for rounds in ratios.values()), default=1))
    bottom = _TOP + _ROW * len(ratios)

    def x(ratio: float) -> str:
        return f"{_LEFT + ratio / most * (_WIDTH - _LEFT - _RIGHT):.1f}"

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 28}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{_LEFT}" y="24" font-weight="bold">Speed on the CPU, against DALI</text>',
    ]
    for row, (name, rounds) in enumerate(ratios.items()):
        y, median = _TOP + _ROW * row + _ROW // 2, statistics.median(rounds)
        parts += [
            f'<text x="{_LEFT - 8}" y="{y + 4}" text-anchor="end">{name}</text>',
            f'<rect x="{_LEFT}" y="{y - 8}" width="{float(x(median)) - _LEFT:.1f}" height="16" '
            'fill="#e8833a"/>',
            f'<path d="M{x(min(rounds))} {y}H{x(max(rounds))}" stroke="#222"/>',
            f'<text x="{x(max(rounds))}" dx="6" y="{y + 4}">{median:.1f}×</text>',
        ]
    parts += [
        f'<path d="M{x(1)} {_TOP}V{bottom + 4}" stroke="#222" stroke-dasharray="3"/>',
        f'<text x="{x(1)}" y="{bottom + 18}" text-anchor="middle">DALI</text>',
        "</svg>",
    ]
    return "\n".join(parts) + "\n"
