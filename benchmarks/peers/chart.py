"""Bars on a logarithmic scale, since the contenders are a hundred times apart."""

import math
from collections.abc import Mapping

Series = Mapping[str, Mapping[str, float]]


def _length(milliseconds: float, decade: float) -> float:
    return max(0.05, math.log10(milliseconds * 2)) * decade


def as_text(series: Series) -> str:
    lines = []
    for title, bars in series.items():
        lines += [f"{title} (logarithmic)"]
        lines += [
            f"  {name:22}{'█' * round(_length(value, 14))} {value:.1f} ms" for name, value in bars.items()
        ]
    return "\n".join(lines)


def as_svg(series: Series) -> str:
    shapes, y = [], 6
    for title, bars in series.items():
        shapes.append(f'<text x="12" y="{y + 20}" font-weight="600">{title} (logarithmic scale)</text>')
        y += 32
        for name, value in bars.items():
            width, colour = _length(value, 120), "#4f6bed" if name.startswith("tagmemd") else "#b6bcc6"
            shapes += [
                f'<text x="160" y="{y + 13}" text-anchor="end">{name}</text>',
                f'<rect x="170" y="{y}" width="{width:.0f}" height="17" rx="3" fill="{colour}"/>',
                f'<text x="{176 + width:.0f}" y="{y + 13}">{value:.1f} ms</text>',
            ]
            y += 23
    size = f'width="720" height="{y + 10}"'
    frame = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#1f2328">'
    return "\n".join([frame, f'<rect {size} rx="6" fill="#fff"/>', *shapes, "</svg>\n"])
