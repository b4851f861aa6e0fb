"""The parts that every Plotly figure shares, as plain JSON. Colours are named after the style sheet's variables."""

import html
import math
import statistics
from collections.abc import Sequence
from typing import Any

import surefoot
from surefoot_apps.dashboard.dimensions import Dimension
from surefoot_apps.dashboard.rendering import spread

Json = dict[str, Any]

MEASURED = {"color": "var(--point)", "size": 6, "opacity": 0.8}
FELL = {"symbol": "x-thin", "size": 7, "line": {"color": "var(--fall)", "width": 1.6}}
EXCLUDED = {"symbol": "circle-open", "color": "var(--point)", "size": 7}
RECOMMENDED = {"symbol": "star", "color": "var(--best)", "size": 15, "line": {"color": "var(--card)", "width": 1}}

_LABEL_CHARACTERS = 40
_MOST_TICKS = 12
_WILD_SPREADS = 5


def plain(text: str, length: int = _LABEL_CHARACTERS) -> str:
    """Plotly reads tags, and `%{...}` in hover templates. This makes it show users' text as it is."""
    short = text if len(text) <= length else text[: length - 1] + "…"
    return html.escape(short, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def figure(data: list[Json], **layout: Any) -> Json:
    """While `uirevision` stays the same, Plotly keeps the user's zoom and hidden series."""
    common = {
        "uirevision": "kept",
        "paper_bgcolor": "var(--card)",
        "plot_bgcolor": "var(--card)",
        "font": {"color": "var(--muted)", "size": 12},
        "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
        "legend": {"orientation": "h", "x": 0, "xref": "container", "y": 0, "yref": "container", "yanchor": "bottom"},
        "hoverlabel": {"bgcolor": "var(--card)", "bordercolor": "var(--rule)", "font": {"color": "var(--ink)"}},
        "modebar": {"bgcolor": "var(--card)", "color": "var(--point)", "activecolor": "var(--accent)"},
    }
    return {"data": data, "layout": common | layout}


def axis(title: str = "", **more: Any) -> Json:
    style = {"gridcolor": "var(--grid)", "zeroline": False, "automargin": True, "exponentformat": "e"}
    return {"type": "linear", "title": {"text": plain(title), "standoff": 8}, **style, **more}


def trial_axis(last_trial: int, **more: Any) -> Json:
    return axis("Trial", tickformat=",d", dtick=1 if last_trial < 10 else None, **more)


def axis_along(dimension: Dimension, title: str = "", **more: Any) -> Json:
    if dimension.options is None:
        decades = math.log10(dimension.parameter.high / dimension.parameter.low) if dimension.parameter.log else 0
        ticks = {"dtick": math.ceil(decades / 4)} if decades >= 2 else {"minorloglabels": "complete"}
        return axis(title, type="log" if decades else "linear", **ticks, **more)
    shown = dimension.grid(_MOST_TICKS)
    labels = [plain(dimension.write(option), 14) for option in shown]
    return axis(title, tickvals=[dimension.position(option) for option in shown], ticktext=labels, **more)


def trial_points(
    name: str, marker: Json, ids: Sequence[int], x: Sequence[Any], y: Sequence[Any], hover: str, **more: Any
) -> Json:
    """Markers that open their trial when clicked."""
    return {
        "mode": "markers",
        "name": name,
        "uid": name.replace(" ", "-"),
        "marker": marker,
        "customdata": ids,
        "x": x,
        "y": y,
        "hovertemplate": f"Trial %{{customdata}}: {hover}<extra></extra>",
        **more,
    }


def error_bars(estimates: Sequence[surefoot.Estimate], color: str) -> Json:
    above, below = [each.high - each.mean for each in estimates], [each.mean - each.low for each in estimates]
    return {"array": above, "arrayminus": below, "color": color, "thickness": 1.5, "width": 0}


def best_so_far(name: str, steps: list[tuple[int, float]], last_trial: int, color: str) -> Json:
    ids, estimates = zip(*(dict(steps) | {last_trial: steps[-1][1]}).items(), strict=True)
    return {
        "mode": "lines" if len(ids) > 1 else "markers",
        "name": plain(name),
        "x": ids,
        "y": estimates,
        "line": {"shape": "hv", "color": color, "width": 2.5},
        "hovertemplate": f"{plain(name)}: %{{y:.4~g}}<extra></extra>",
    }


def without_wild(values: Sequence[float], maximize: bool) -> tuple[Json, int]:
    """Range options that keep a few dreadful readings from flattening the rest, and how many those hide."""
    reach = _WILD_SPREADS * spread(values)
    if not reach:
        return {}, 0
    middle = statistics.median(values)
    shown = [value for value in values if (middle - value if maximize else value - middle) <= reach]
    if len(shown) == len(values):
        return {}, 0
    margin = (max(shown) - min(shown)) / 10
    return {"minallowed": min(shown) - margin, "maxallowed": max(shown) + margin}, len(values) - len(shown)
