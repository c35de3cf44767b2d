"""The ratios as an SVG chart. Its scale is logarithmic, so that half as fast is as long as twice as fast."""

from collections.abc import Iterator
from html import escape
from math import ceil, log2

from scripts.benchmark.report import Measured
from scripts.benchmark.results import Ratio, ratios

WIDTH, LEFT, RIGHT, TOP, ROW = 900, 340, 830, 56, 32
COLOURS = {"met": "#1a7f64", "missed": "#d9a021", "slower": "#c9362b"}
LEGEND = "Green: aim met. Amber: aim missed. Red: slower. Line: range of the rounds. Ring: the aim."


def draw(measured: Measured) -> str:
    bars = [(figure.title, ratio) for figure, result in measured for ratio in ratios(figure, result)]
    ends = [end for _, bar in bars if isinstance(bar, Ratio) for end in (bar.lowest, bar.highest, bar.target)]
    below, above = ceil(-log2(min([0.5, *ends]))), ceil(log2(max([2, *ends])))
    bottom = TOP + ROW * len(bars)

    def x(ratio: float) -> float:
        return round(LEFT + (log2(ratio) + below) / (below + above) * (RIGHT - LEFT), 1)

    def shapes() -> Iterator[str]:
        yield '<rect width="100%" height="100%" fill="white"/>'
        yield _text(12, 22, "The peer's time over Quintet's: right of 1x, Quintet is faster", size=15)
        for tick in (2.0**power for power in range(-below, above + 1)):
            yield f'<path d="M{x(tick)} {TOP}V{bottom}" stroke="{"black" if tick == 1 else "#ddd"}"/>'
            yield _text(x(tick), TOP - 6, f"{tick:g}x", "middle")
        for index, (title, bar) in enumerate(bars):
            y = TOP + ROW * index + ROW // 2
            yield _text(LEFT - 12, y - 1, title, "end")
            yield _text(
                LEFT - 12, y + 11, f"against {bar.peer if isinstance(bar, Ratio) else bar}", "end", 10
            )
            if isinstance(bar, Ratio):
                colour = COLOURS[bar.verdict]
                yield f'<path d="M{x(1)} {y}H{x(bar.median)}" stroke="{colour}" stroke-width="18"/>'
                yield f'<path d="M{x(bar.lowest)} {y}H{x(bar.highest)}" stroke="black"/>'
                yield f'<circle cx="{x(bar.target)}" cy="{y}" r="4" fill="white" stroke="black"/>'
                yield _text(WIDTH - 12, y + 4, f"{bar.median:.2f}x", "end")
            else:
                yield _text(x(1) + 8, y + 4, "not measured")
        yield _text(12, bottom + 22, LEGEND)

    frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 34}" font-family="sans-serif"'
    return "\n".join([f"<svg {frame}>", *shapes(), "</svg>", ""])


def _text(x: float, y: float, words: str, anchor: str = "start", size: int = 12) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" font-size="{size}">{escape(words)}</text>'
