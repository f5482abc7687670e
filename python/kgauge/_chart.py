"""A sweep as a line chart in SVG, which shows wherever a notebook does and needs no plotting library."""

import math
from collections.abc import Sequence
from html import escape

from kgauge._results import Result

TITLES = {"time_us": "time, µs", "gbps": "GB/s", "gflops": "GFLOP/s", "speedup": "speed-up"}
# Okabe and Ito's, which people with any kind of colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
LEFT, TOP, WIDTH, HEIGHT, LINE, LETTER = 70, 30, 480, 260, 18, 7
MOST_LABELS = 10


def text(x: float, y: float, words: object, anchor: str = "start", colour: str = "currentColor") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{escape(str(words))}</text>'


def round_values(least: float, most: float) -> list[float]:
    """For a logarithmic scale that covers these two."""
    steps = (1, 2, 5) if most / least < 1000 else (1,)
    powers = range(math.floor(math.log10(least)), math.floor(math.log10(most)) + 2)
    values = [step * 10.0**power for power in powers for step in steps]
    return [v for v in values if max(w for w in values if w <= least) <= v <= min(w for w in values if w > most)]


def chart_of(results: Sequence[Result], axis: str, y: str) -> str:
    """The points of the axis are evenly spaced, and `y` is on a logarithmic scale. A failure leaves a gap."""
    if y not in TITLES:
        raise ValueError(f"y={y!r} will not do; give one of: {', '.join(TITLES)}")
    points = [*dict.fromkeys(result["params"][axis] for result in results)]
    varying = [name for name in results[0]["params"] if len({r["params"].get(name) for r in results}) > 1]
    series: dict[str, dict[int, float]] = {}
    for result in results:
        others = [f"{name}={result['params'][name]}" for name in varying if name not in (axis, "call")]
        line = series.setdefault(" ".join([result.kernel, *others]), {})
        if value := result.median_us if y == "time_us" else result[y]:
            line[points.index(result["params"][axis])] = value
    values = [value for line in series.values() for value in line.values()] or [1]
    ticks = round_values(min(values), max(values))

    def across(point: int) -> float:
        return LEFT + WIDTH * (point + 0.5) / len(points)

    def down(value: float) -> float:
        return TOP + HEIGHT * math.log(ticks[-1] / value) / math.log(ticks[-1] / ticks[0])

    parts = [text(LEFT, TOP - 12, TITLES[y], "middle"), text(LEFT + WIDTH / 2, TOP + HEIGHT + 2 * LINE, axis, "middle")]
    for tick in ticks:
        parts.append(f'<path d="M{LEFT} {down(tick):.1f}h{WIDTH}" stroke="currentColor" opacity="0.15"/>')
        parts.append(text(LEFT - 6, down(tick) + 4, f"{tick:g}", "end"))
    for i in range(0, len(points), math.ceil(len(points) / MOST_LABELS)):
        parts.append(text(across(i), TOP + HEIGHT + LINE, points[i], "middle"))
    for number, (name, line) in enumerate(series.items()):
        colour, dashes = COLOURS[number % len(COLOURS)], 3 * (number // len(COLOURS))
        path = "".join(f"{'L' if i - 1 in line else 'M'}{across(i):.1f} {down(line[i]):.1f}" for i in sorted(line))
        parts.append(f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"/>')
        for i, value in line.items():
            title = f"<title>{escape(f'{name}, {axis}={points[i]}: {value:.4g}')}</title>"
            parts.append(f'<circle cx="{across(i):.1f}" cy="{down(value):.1f}" r="3" fill="{colour}">{title}</circle>')
        label = name if line else f"{name} (none)"
        parts.append(text(LEFT + WIDTH + 12, TOP + LINE * (number + 0.5), label, colour=colour))
    width = LEFT + WIDTH + 24 + LETTER * (max(map(len, series)) + len(" (none)"))
    height = TOP + max(HEIGHT + 3 * LINE, LINE * (len(series) + 1))
    size = f'width="{width}" height="{height}" font-family="sans-serif" font-size="12"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{"".join(parts)}</svg>'
