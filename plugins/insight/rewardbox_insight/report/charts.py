"""Plotly figures, as plain data."""

import html
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from rewardbox_insight.report.page import Chart

Points = Sequence[tuple[float, float | None]]

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = {
    "passed": "#009e73",
    "wrong": "#e69f00",
    "error": "#d55e00",
    "timeout": "#cc79a7",
    "memory": "#0072b2",
    "no_answer": "#b8bec6",
    "unscored": "#1f2933",
}
RISING_CONCERN = ["#9aa5b1", "#e69f00", "#d55e00"]
_FEW_POINTS = 40


def lines(title: str, x_title: str, series: Mapping[str, Points], **y_axis: Any) -> Chart:
    traces = [
        _trace(name, points) | {"mode": "lines" if len(points) > _FEW_POINTS else "lines+markers"}
        for name, points in series.items()
    ]
    return _chart(title, traces, _along(x_title), y_axis)


def shares(title: str, x_title: str, series: Mapping[str, Points]) -> Chart:
    """Counts of each status, stacked up to 100%."""
    traces = [
        _trace(status, series[status]) | {"type": "bar", "marker": {"color": colour}}
        for status, colour in _COLOURS.items()
        if status in series
    ]
    chart = _chart(title, traces, _along(x_title), {"ticksuffix": "%"})
    chart["layout"] |= {"barmode": "stack", "barnorm": "percent", "bargap": 0, "showlegend": True}
    return chart


def bars(title: str, values: Mapping[str, float]) -> Chart:
    trace = {"type": "bar", "x": [*map(html.escape, values)], "y": [*values.values()], "name": ""}
    return _chart(title, [trace], {"type": "category"}, {})


def smoothed(points: Points, window: int) -> Points:
    known = [(x, y) for x, y in points if y is not None]
    return [
        (known[end - 1][0], fmean(y for _, y in known[end - window : end]))
        for end in range(window, len(known) + 1)
    ]


def _trace(name: str, points: Points) -> dict[str, Any]:
    x, y = [x for x, _ in points], [y if y is None else float(f"{y:.5g}") for _, y in points]
    return {"name": html.escape(name), "x": x, "y": y}  # plotly reads tags in a name


def _along(title: str) -> dict[str, Any]:
    return {"title": {"text": title}, "zeroline": False}


def _chart(title: str, traces: list[Any], x_axis: Any, y_axis: Any) -> Chart:
    layout = {"xaxis": x_axis, "yaxis": {"rangemode": "tozero", **y_axis}}
    return {"title": title, "data": traces, "layout": layout}
