"""Charts as inline SVG. The page's style sheet colours them.

A plotting library would take longer to import than a small run takes.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import ArrayLike, NDArray

_WIDTH, _HEIGHT = 340, 240  # so narrow that a phone need not shrink the text
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 324, 14, 194
_LETTER = 7.2  # the mean width of a label's characters


def short(number: float) -> str:
    """Three digits at most, with a unit."""
    for unit, size in (("P", 1e15), ("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= 0.9995 * size:
            return f"{number / size:.3g}{unit}"
    return f"{number:.3g}"


class _Axis:
    """Maps counts from 0 up to a round number onto the pixels from `start` to `stop`."""

    def __init__(self, largest: float, start: float, stop: float, *, log: bool = False) -> None:
        self._start, self._stop, self._log = start, stop, log
        largest = max(largest, 1)
        if log:
            self.ticks = [10**k for k in range(math.ceil(math.log10(largest)) + 1)]
        else:
            power = 10 ** max(math.floor(math.log10(largest / 6)), 0)
            step = next(k * power for k in (1, 2, 5, 10) if largest <= 6 * k * power)
            self.ticks = [k * step for k in range(math.ceil(largest / step) + 1)]

    def _scaled(self, value: float) -> float:
        # On a log axis a count of 1 needs some height.
        return math.log10(max(2 * value, 1)) if self._log else value

    def __call__(self, value: float) -> float:
        share = self._scaled(value) / self._scaled(self.ticks[-1])
        return self._start + share * (self._stop - self._start)


def _text(x: float, y: float, text: str, anchor: str = "middle", turn: int = 0) -> str:
    place = f"translate({x:.1f} {y:.1f})" + (f" rotate({turn})" if turn else "")
    return f'<text transform="{place}" text-anchor="{anchor}">{escape(text)}</text>'


def _svg(width: float, height: float, label: str, parts: Sequence[str]) -> Markup:
    size = f'class="chart" viewBox="0 0 {width:.0f} {height:.0f}"'
    return Markup(f'<svg {size} role="img" aria-label="{escape(label)}">{"".join(parts)}</svg>')


def _framed(y: _Axis, x_title: str, y_title: str, marks: Sequence[str]) -> Markup:
    parts = [
        _text((_LEFT + _RIGHT) / 2, _HEIGHT - 8, x_title),
        _text(12, (_TOP + _BOTTOM) / 2, y_title, turn=-90),
        f'<path class="grid" d="M{_LEFT} {_BOTTOM}H{_RIGHT}"/>',
    ]
    for tick in y.ticks:
        parts.append(f'<path class="grid" d="M{_LEFT} {y(tick):.1f}H{_RIGHT}"/>')
        parts.append(_text(_LEFT - 6, y(tick) + 4, short(tick), "end"))
    return _svg(_WIDTH, _HEIGHT, f"{y_title} by {x_title}", [*parts, *marks])


def bars(
    labels: Sequence[str],
    counts: NDArray,
    x_title: str,
    y_title: str,
    *,
    log: bool = False,
    label_edges: bool = False,
) -> Markup:
    """With `label_edges`, each label is the lower limit of its bar."""
    y = _Axis(float(counts.max(initial=0)), _BOTTOM, _TOP, log=log)
    step = min((_RIGHT - _LEFT) / max(len(labels), 1), 90)
    start = (_LEFT + _RIGHT - step * len(labels)) / 2
    every = math.ceil((max(map(len, labels), default=1) * _LETTER + 8) / step)
    gap = step / 12 if step > 4 else 0
    marks = []
    for k, (label, count) in enumerate(zip(labels, counts.tolist(), strict=True)):
        left, top = start + k * step, y(count)
        marks.append(
            f'<rect class="series0" x="{left + gap:.2f}" y="{top:.1f}" width="{step - 2 * gap:.2f}"'
            f' height="{_BOTTOM - top:.1f}"><title>{"from " * label_edges}{escape(label)}:'
            f" {count:,.0f}</title></rect>"
        )
        if k % every == 0:
            marks.append(_text(left + (0 if label_edges else step / 2), _BOTTOM + 17, label))
    return _framed(y, x_title, y_title, marks)


def lines(xs: ArrayLike, series: Mapping[str, ArrayLike], x_title: str, y_title: str) -> Markup:
    """Several series get a legend."""
    points = np.asarray(xs).tolist()
    x = _Axis(max(points), _LEFT, _RIGHT)
    y = _Axis(max(float(np.max(values)) for values in series.values()), _BOTTOM, _TOP + 12)
    marks = [_text(x(tick), _BOTTOM + 17, short(tick)) for tick in x.ticks]
    for k, (name, values) in enumerate(series.items()):
        places = [(x(a), y(b)) for a, b in zip(points, np.asarray(values).tolist(), strict=True)]
        path = " ".join(f"{a:.1f},{b:.1f}" for a, b in places)
        marks.append(f'<polyline class="series{k}" points="{path}"/>')
        dots = places if len(places) <= 30 else []
        if len(series) > 1:
            dots.append((_LEFT + 6 + 120 * k, 9))
            marks.append(_text(_LEFT + 14 + 120 * k, 13, name, "start"))
        marks += [f'<circle class="series{k}" cx="{a:.1f}" cy="{b:.1f}" r="3"/>' for a, b in dots]
    return _framed(y, x_title, y_title, marks)
