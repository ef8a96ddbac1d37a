"""The chart of recall against speed, as SVG."""

import math
from html import escape
from typing import NamedTuple

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 680, 400, 64, 656, 52, 344
BLUE, GREY, PALE, BLACK = "#0b62c4", "#59636e", "#dde1e6", "#1f2328"


class Point(NamedTuple):
    name: str
    speed: float  # MB per CPU-second
    recall: float


def _text(x: float, y: float, words: str, anchor: str = "middle", fill: str = GREY, more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{fill}"{more}>{escape(words)}</text>'


def draw(points: list[Point], cpu: str) -> str:
    """Return the chart. Speed is on a logarithmic axis that spans whole powers of ten."""
    points = sorted(points, key=lambda point: point.speed)
    low, high = math.floor(math.log10(points[0].speed) - 0.1), math.ceil(math.log10(points[-1].speed) + 0.1)

    def x_of(speed: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log10(speed) - low) / (high - low)

    def y_of(recall: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * recall

    marks = [f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#fff"/>']
    for speed in (10.0**power for power in range(low, high + 1)):
        x = x_of(speed)
        marks += [f'<path d="M{x:.1f} {TOP}V{BOTTOM}" stroke="{PALE}"/>', _text(x, BOTTOM + 18, f"{speed:,g}")]
    for recall in (0, 0.25, 0.5, 0.75, 1):
        y = y_of(recall)
        marks += [
            f'<path d="M{LEFT} {y:.1f}H{RIGHT}" stroke="{PALE}"/>',
            _text(LEFT - 8, y + 4, f"{recall:.0%}", "end"),
        ]
    marks.append(_text(LEFT, 24, "Edited copies found, against speed", "start", BLACK, ' font-size="15"'))
    marks.append(_text((LEFT + RIGHT) / 2, HEIGHT - 14, f"MB per CPU-second, one thread of {cpu}"))
    for number, point in enumerate(points):
        x, y, colour = x_of(point.speed), y_of(point.recall), BLUE if point.name == "synthsieve" else GREY
        label = f"{point.name.replace('_', ', ')}: {point.recall:.1%}, {point.speed:,.1f}"
        stagger = 16 * (number % 2)  # keeps neighbouring labels apart
        label_y = y + 20 + stagger if point.recall > 0.5 else y - 12 - stagger
        anchor = "start" if x < LEFT + 100 else "end" if x > RIGHT - 100 else "middle"
        marks.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="6" fill="{colour}"/>')
        marks.append(_text(x, label_y, label, anchor, colour))
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" style="font:13px sans-serif">'
    return "\n".join([head, "<title>Recall against speed</title>", *marks, "</svg>\n"])
