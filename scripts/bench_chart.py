"""Draws the benchmark's times as an SVG dot plot on a logarithmic axis."""

import math
from statistics import geometric_mean

WIDTH, LEFT, RIGHT, TOP, ROW, BOTTOM = 820, 130, 30, 50, 26, 50

# Each contestant's label and colour, from a palette that colour-blind readers can tell apart.
STYLES = {
    "auto": ("accel-run", "#d55e00"),
    "jit": ("accel-run, compiled", "#cc79a7"),
    "interp": ("accel-run, interpreted", "#e69f00"),
    "openmp": ("plain OpenMP", "#000000"),
    "intel": ("Intel OpenCL", "#0072b2"),
    "pocl": ("PoCL", "#009e73"),
    "debian-pocl": ("Debian's PoCL", "#56b4e9"),
}


def text(x: float, y: float, content: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}">{content}</text>'


def line(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="#e0e0e0"/>'


def dot(x: float, y: float, contestant: str) -> str:
    """accel-run's dots are filled, and the peers' are rings."""
    label, colour = STYLES[contestant]
    fill = colour if label.startswith("accel-run") else "none"
    style = f'fill="{fill}" stroke="{colour}" stroke-width="2"'
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4.5" {style}/>'


def draw_chart(times: dict[str, dict[str, float]]) -> str:
    """`times` holds milliseconds, by contestant and then by kernel."""
    columns = {
        name: column | {"geometric mean": geometric_mean(column.values())}
        for name, column in times.items()
    }
    rows = list(next(iter(columns.values())))
    logs = [math.log10(ms) for column in columns.values() for ms in column.values()]
    low, high = math.floor(min(logs)), math.floor(max(logs)) + 1
    axis_y = TOP + ROW * len(rows)

    def x_of(ms: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (math.log10(ms) - low) / (high - low)

    shapes = []
    x = 20.0
    for name in columns:
        label = STYLES[name][0]
        shapes += [dot(x, 20, name), text(x + 10, 20, label)]
        x += 34 + 6 * len(label)

    ticks = [step * 10.0**power for power in range(low, high) for step in (1, 2, 5)]
    for ms in [*ticks, 10.0**high]:
        shapes += [line(x_of(ms), TOP - 10, x_of(ms), axis_y - 10)]
        shapes += [text(x_of(ms), axis_y, f"{ms:g}", "middle")]
    shapes += [text((LEFT + WIDTH) / 2, axis_y + 24, "milliseconds; left is faster", "middle")]

    for index, row in enumerate(rows):
        y = TOP + ROW * index
        shapes += [text(LEFT - 14, y, row, "end"), line(LEFT, y, WIDTH - RIGHT, y)]
        shapes += [dot(x_of(column[row]), y, name) for name, column in columns.items()]

    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{axis_y + BOTTOM}"'
            ' font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
