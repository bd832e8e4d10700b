"""Draws the warm speed-ups of a speed table as SVG: plot.py <docs/performance.md >docs/speed-ups.svg."""

import math
import re
import sys

ROW = re.compile(r"^\| (\w+) \|(?: [^|]+ \|){3} \*\*([\d.]+)x\*\* \|", re.MULTILINE)
WIDTH, LEFT, RIGHT, TOP, ROW_HEIGHT = 720, 160, 60, 56, 20


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def draw(speed_ups: list[tuple[str, float]]) -> list[str]:
    ratios = [1.0, *(ratio for _, ratio in speed_ups)]
    low, high = math.ceil(math.log2(min(ratios))) - 1, math.ceil(math.log2(max(ratios)))
    bottom = TOP + ROW_HEIGHT * len(speed_ups)

    def x_of(ratio: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (math.log2(ratio) - low) / (high - low)

    parts = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 10}" font-family="sans-serif"'
            ' font-size="13"><rect width="100%" height="100%" fill="white"/>'
        ),
        text(WIDTH / 2, 20, "middle", "Warm speed-up over par_unseq at -O3 -march=native (logarithmic)"),
    ]
    for tick in (2.0**power for power in range(low, high + 1)):
        parts.append(
            f'<path d="M{x_of(tick):.0f} {TOP}V{bottom}" stroke="{"black" if tick == 1 else "#ddd"}"/>'
        )
        parts.append(text(x_of(tick), TOP - 8, "middle", f"{tick:g}x"))
    for row, (case, ratio) in enumerate(speed_ups):
        y = TOP + ROW_HEIGHT * (row + 0.5)
        colour = "#2a6fb0" if ratio >= 1 else "#c8553d"
        parts.append(
            f'<path d="M{x_of(1):.0f} {y:.0f}H{x_of(ratio):.0f}" stroke="{colour}" stroke-width="13"/>'
        )
        parts.append(text(LEFT - 8, y + 4, "end", case))
        parts.append(text(x_of(max(ratio, 1)) + 5, y + 4, "start", f"{ratio:.3g}x"))
    return [*parts, "</svg>"]


def main() -> None:
    speed_ups = [(case, float(ratio)) for case, ratio in ROW.findall(sys.stdin.read())]
    if not speed_ups:
        sys.exit("plot.py: the input has no speed table; scripts/benchmark prints one")
    print("\n".join(draw(sorted(speed_ups, key=lambda row: -row[1]))))


if __name__ == "__main__":
    main()
