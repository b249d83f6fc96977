"""The small charts of the effects table, as inline SVG.

A table has dozens of them, which would take matplotlib seconds to draw. Positions are in pixels,
with y growing downward.
"""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib import dates
from matplotlib.ticker import MaxNLocator

from symclass.reporting.effects import ValueGrid, value_name
from symclass.tables.parsers import Column

_WIDTH, _FULL_WIDTH = 300, 760  # of a chart beside a column's terms, and of one below them
_LINE_HEIGHT, _LETTER_WIDTH = 15, 6
_MAX_CATEGORIES = 10
_MAX_TILES_ACROSS, _MAX_TILES_DOWN = 4, 7  # A heat map has room to name so many discrete values.
_INK, _RISE, _FALL, _AXIS, _GRID = "#882255", "#D55E00", "#0072B2", "#8c959f", "#e6e9ed"
# Days from 1970 that leave room for ticks within the years 1 to 9999, as matplotlib requires.
_FIRST_DAY, _LAST_DAY = -718_362, 2_932_096


class Panel(NamedTuple):
    """A column's effect on one output, at each value of the column's grid."""

    title: str
    effect: np.ndarray
    refits: list[np.ndarray]  # the same effect in each cross-validation fold

    def layers(self) -> list[tuple[np.ndarray, str]]:
        """Return each effect with its CSS class, in the order of drawing."""
        return [*((effect, "faint") for effect in self.refits), (self.effect, "bold")]


def with_minus_sign(text: str) -> str:
    """Use the typographic minus sign, except for hyphens within a date or a name."""
    return re.sub(r"(?<!\w)-", "\N{MINUS SIGN}", text)


def _signed(value: float) -> str:
    return with_minus_sign(f"{value:+g}") if value else "0"


def _tag(name: str, *children: str, **attributes: Any) -> Markup:
    """Return an SVG element, with any plain text escaped. `class_` is the attribute "class"."""
    pairs = Markup()
    for key, value in attributes.items():
        text = f"{value:.1f}" if isinstance(value, float) else value
        pairs += Markup(' {}="{}"').format(key.rstrip("_").replace("_", "-"), text)
    return Markup("<{0}{1}>{2}</{0}>").format(name, pairs, Markup().join(children))


def _svg(parts: Sequence[str], width: int, height: int, label: str) -> Markup:
    box = f"0 0 {width} {height}"
    return _tag(
        "svg", *parts, role="img", aria_label=label, viewBox=box, width=width, height=height
    )


def _text(text: str, x: float, y: float, anchor: str = "middle", max_length: int = 60) -> Markup:
    """Return a label. One that is too long is shortened, and shown whole as a tooltip."""
    if len(text) > max_length:
        text = text[: max_length - 1] + "…" + _tag("title", text)
    return _tag("text", text, x=x, y=y, text_anchor=anchor)


def _line(x1: float, y1: float, x2: float, y2: float, colour: str) -> Markup:
    return _tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour)


def _curve(x: np.ndarray, y: np.ndarray, style: str) -> Markup:
    is_corner = np.r_[True, np.abs(np.diff(np.diff(y) / np.diff(x))) > 1e-6, True]
    points = " ".join(f"{a:.1f},{b:.1f}" for a, b in np.c_[x, y][is_corner])
    return _tag("polyline", points=points, stroke=_INK, class_=style)


def _dot(x: float, y: float, style: str) -> Markup:
    return _tag("circle", cx=x, cy=y, r=3.5 if style == "bold" else 2.5, fill=_INK, class_=style)


def _scale(low: float, high: float, start: float, end: float) -> Callable[[Any], Any]:
    """Return a linear map from values to pixels. Extreme values stop well outside the chart."""
    return lambda value: start + np.clip((value - low) / ((high - low) or 1), -9, 9) * (end - start)


def _round_numbers(low: float, high: float, max_steps: int) -> list[float]:
    ticks = MaxNLocator(max_steps, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [tick + 0.0 for tick in ticks if low <= tick <= high]  # Adding 0.0 turns -0.0 into 0.0.


def _ticks(column: Column, low: float, high: float, pixels: float) -> list[tuple[float, str]]:
    """Return round values with their labels, as many as fit side by side in `pixels`."""
    if column.kind == "date":
        ticks = _date_ticks(low, high)
    else:
        unitless = column._replace(kind="number")  # A unit on every label would crowd the axis.
        values = _round_numbers(low, high, 5)
        ticks = [(value, value_name(unitless, value, high - low)) for value in values]
    if len(ticks) < 2:
        return ticks
    spacing = pixels * (ticks[1][0] - ticks[0][0]) / (high - low)
    label_width = _LETTER_WIDTH * (max(len(text) for _, text in ticks) + 1)
    return ticks[:: 1 + int(label_width / spacing)]


def _date_ticks(low: float, high: float) -> list[tuple[float, str]]:
    """Return round dates, in days from 1970, with ISO labels that omit what all have in common."""
    epoch = dates.date2num(np.datetime64("1970-01-01"))
    ends = dates.num2date(np.clip([low, high], _FIRST_DAY, _LAST_DAY) + epoch)
    days = dates.AutoDateLocator(minticks=2, maxticks=5).tick_values(*ends) - epoch
    days = [day for day in days if low <= day <= high]
    labels = [str(np.datetime64(round(day * 1440), "m")).replace("T", " ") for day in days]
    for suffix in (" 00:00", "-01", "-01"):  # midnight, the first of a month, and January
        if not all(label.endswith(suffix) for label in labels):
            break
        labels = [label.removesuffix(suffix) for label in labels]
    return list(zip(days, labels, strict=True))


class EffectChart(NamedTuple):
    """The chart of one column's effect: curves for a continuous column, and otherwise dots."""

    column: Column
    grid: ValueGrid
    panels: Sequence[Panel]  # They stand side by side, with titles if there are several.
    limits: tuple[float, float]  # of the axis of effects

    def svg(self) -> Markup:
        """Draw the chart."""
        has_titles = len(self.panels) > 1
        width, top = (_FULL_WIDTH, _LINE_HEIGHT) if has_titles else (_WIDTH, 0)
        margin = 34 if self.grid.continuous and not has_titles else 100  # for the axis labels
        edges = np.linspace(margin, width, len(self.panels) + 1)
        placed = list(zip(self.panels, edges, edges[1:] - 18, strict=False))
        draw = self._curves if self.grid.continuous else self._dots
        parts, height = draw(placed, margin, top)
        if has_titles:
            for panel, left, right in placed:
                max_length = int(right - left) // _LETTER_WIDTH
                title = _text(panel.title, (left + right) / 2, 11, max_length=max_length)
                parts.append(_tag("g", title, class_="title"))
        return _svg(parts, width, height, f"The effect of {self.column.name}")

    def _curves(self, placed: list, margin: float, top: int) -> tuple[list[Markup], int]:
        """Return the elements and height of line charts, given each (panel, left, right)."""
        grid, bottom = self.grid, top + 88
        values = grid.values[: grid.n_present]
        y = _scale(*self.limits, bottom, top + 4)
        levels = _round_numbers(*self.limits, 6)
        frame = [_text(_signed(level), margin - 4, y(level) + 3, "end") for level in levels]
        effects = []
        for panel, left, right in placed:
            end = right
            if grid.has_missing:  # The missing value gets a dot to the right of the curve.
                label = "missing" if right - left > 150 else "n/a"
                end -= _LETTER_WIDTH * (len(label) + 2)
                frame.append(_text(label, right - 10, bottom + 14))
            x = _scale(values[0], values[-1], left, end)
            frame.append(_histogram(grid.weights[: len(values)], left, end, bottom))
            for level in levels:
                frame.append(_line(left, y(level), right, y(level), _GRID if level else _AXIS))
            for tick, label in _ticks(self.column, values[0], values[-1], end - left):
                frame.append(_line(x(tick), bottom, x(tick), bottom + 3, _AXIS))
                frame.append(_text(label, x(tick), bottom + 14))
            for effect, style in panel.layers():
                effects.append(_curve(x(values), y(effect[: len(values)]), style))
                if grid.has_missing:
                    effects.append(_dot(right - 10, y(effect[-1]), style))
        # A nested picture clips any fold's curve that leaves the scale.
        box = f"0 {top} {_FULL_WIDTH} 90"
        frame.append(_tag("svg", *effects, y=top, height=90, width=_FULL_WIDTH, viewBox=box))
        return frame, bottom + 18

    def _dots(self, placed: list, margin: float, top: int) -> tuple[list[Markup], int]:
        """Return the elements and height of dot plots, given each (panel, left, right)."""
        grid, (low, high) = self.grid, self.limits
        levels = np.arange(len(grid.values))
        if self.column.kind == "category":  # Keep those that move the most rows the furthest.
            impact = grid.weights * np.abs([panel.effect for panel in self.panels]).max(axis=0)
            levels = np.sort(np.argsort(-impact, kind="stable")[:_MAX_CATEGORIES])
        heights = {level: top + _LINE_HEIGHT * row + 10 for row, level in enumerate(levels)}
        bottom = top + _LINE_HEIGHT * len(levels) + 4
        parts = [
            _text(value_name(self.column, grid.values[level]), margin - 8, y + 3, "end", 15)
            for level, y in heights.items()
        ]
        for panel, left, right in placed:
            x = _scale(low, high, left, right)
            for tick in _round_numbers(low, high, 6 if right - left > 150 else 4):
                parts.append(_line(x(tick), top, x(tick), bottom, _GRID if tick else _AXIS))
                parts.append(_text(_signed(tick), x(tick), bottom + 12))
            for level, y in heights.items():
                parts.append(_line(x(0), y, x(panel.effect[level]), y, _INK))
                for effect, style in panel.layers():
                    if low <= effect[level] <= high:
                        parts.append(_dot(x(effect[level]), y, style))
        n_omitted = len(grid.values) - len(levels)
        if n_omitted:
            parts.append(_text(f"and {n_omitted:,} more", margin - 8, bottom + 12, "end"))
        return parts, bottom + 16


def _histogram(weights: np.ndarray, left: float, right: float, bottom: int) -> Markup:
    totals = np.array([part.sum() for part in np.array_split(weights, 24)])
    width = (right - left) / len(totals)
    bars = (
        f"M{left + bar * width:.1f} {bottom}v-{height:.1f}h{width:.2f}V{bottom}"
        for bar, height in enumerate(16 * totals / totals.max())
    )
    return _tag("path", d="".join(bars), fill="#dfe4e9")


def heat_map(columns: Sequence[Column], grids: Sequence[ValueGrid], surface: np.ndarray) -> Markup:
    """Draw the interaction of two columns. `surface` is (second's values, first's values)."""
    if grids[1].continuous and not grids[0].continuous:  # Names fit better down the side.
        return heat_map(columns[::-1], grids[::-1], surface.T)
    (x_column, y_column), (x_grid, y_grid) = columns, grids
    surface = surface[
        : y_grid.n_present if y_grid.continuous else _MAX_TILES_DOWN,
        : x_grid.n_present if x_grid.continuous else _MAX_TILES_ACROSS,
    ]
    n_down, n_across = surface.shape
    left, right, top, bottom = 72, _WIDTH - 48, 15, 99
    width, height = (right - left) / n_across, (bottom - top) / n_down
    largest = np.abs(surface).max() or 1.0

    def tile(value: float, **box: float) -> Markup:
        opacity = f"{abs(value) / largest:.2f}"
        return _tag("rect", fill=_RISE if value > 0 else _FALL, fill_opacity=opacity, **box)

    parts = [
        tile(value, x=left + j * width, y=bottom - (i + 1) * height, width=width, height=height)
        for (i, j), value in np.ndenumerate(surface)
    ]
    for step, value in enumerate(np.linspace(largest, -largest, 5)):  # the colour scale
        y = top + 16.8 * step
        parts.append(tile(value, x=right + 7, y=y, width=7, height=16.8))
        if step % 2 == 0:
            parts.append(_text(_signed(float(f"{value:.2g}")), right + 17, y + 12, "start"))
    max_length = 16 if x_grid.continuous else 32 // n_across
    for x, label in _axis_labels(x_column, x_grid, n_across, left, right):
        parts.append(_text(label, x, bottom + 12, max_length=max_length))
    for y, label in _axis_labels(y_column, y_grid, n_down, bottom, top):
        parts.append(_text(label, left - 4, y + 3, "end", 11))
    parts.append(_text(x_column.name, (left + right) / 2, bottom + 25, max_length=36))
    parts.append(_text(y_column.name, 0, 9, "start", 36))
    title = f"The joint effect of {x_column.name} and {y_column.name}"
    return _svg(parts, _WIDTH, bottom + 30, title)


def _axis_labels(
    column: Column, grid: ValueGrid, n_tiles: int, start: float, end: float
) -> list[tuple[float, str]]:
    """Return the position and text of each label along one side of a heat map."""
    half_tile, values = (end - start) / n_tiles / 2, grid.values[:n_tiles]
    if not grid.continuous:
        return [
            (start + (2 * tile + 1) * half_tile, value_name(column, value))
            for tile, value in enumerate(values)
        ]
    room = end - start if end > start else math.inf  # Labels down the side cannot overlap.
    pixel = _scale(values[0], values[-1], start + half_tile, end - half_tile)
    return [(pixel(value), label) for value, label in _ticks(column, values[0], values[-1], room)]
