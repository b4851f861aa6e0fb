"""What matters?"""

import math
from typing import Any

import surefoot
from surefoot_apps.dashboard import figures
from surefoot_apps.dashboard.dimensions import Dimension
from surefoot_apps.dashboard.paging import Paging
from surefoot_apps.dashboard.subject import Subject

SLICES_A_PAGE = 24
POINTS_A_SLICE = 25


def view(subject: Subject) -> dict[str, Any]:
    paging = Paging.asked(subject.query, SLICES_A_PAGE).of(len(subject.parameters))
    shown = list(subject.parameters.values())[paging.skip :][:SLICES_A_PAGE]
    changes = [{each.name: value} for each in shown for value in _stops(each, subject)]
    predictions = subject.predict_around_centre([*changes, {}])
    if not predictions:
        return {"slices": [], "paging": paging}

    *predictions, centre = predictions
    along: dict[str, list[surefoot.Prediction]] = {each.name: [] for each in shown}
    for (name,), prediction in zip(changes, predictions, strict=True):
        along[name].append(prediction)
    scale = _shared_scale(predictions, centre)
    risky = any(prediction.p_feasible < 1 for prediction in predictions)
    slices = [(each, _slice_figure(each, along[each.name], centre, scale, risky)) for each in shown]
    return {"slices": slices, "paging": paging, "risky": risky}


def _stops(dimension: Dimension, subject: Subject) -> list[Any]:
    """A curve has to stop at the centre too, or it would pass beneath a sharp peak."""
    values = dimension.grid(POINTS_A_SLICE)
    if subject.centre and subject.centre[dimension.name] not in values:
        values.append(subject.centre[dimension.name])
    return sorted(values, key=dimension.position)


def _shared_scale(predictions: list[surefoot.Prediction], centre: surefoot.Prediction) -> figures.Json:
    """One scale makes the slices comparable. Far from any trial the bands are vast, so they may run off it."""
    low = min(centre.low, *(each.mean for each in predictions))
    high = max(centre.high, *(each.mean for each in predictions))
    margin = (high - low) / 2 or math.inf
    return {
        "minallowed": max(low - margin, min(low, *(each.low for each in predictions))),
        "maxallowed": min(high + margin, max(high + (high - low) / 8, *(each.high for each in predictions))),
    }


def _slice_figure(
    dimension: Dimension,
    predictions: list[surefoot.Prediction],
    centre: surefoot.Prediction,
    scale: figures.Json,
    risky: bool,
) -> figures.Json:
    x = [dimension.position(each.params[dimension.name]) for each in predictions]
    means, lows, highs = ([getattr(each, part) for each in predictions] for part in ("mean", "low", "high"))
    mode = "lines" if dimension.options is None else "markers"
    curve: figures.Json = {"x": x, "y": means, "mode": mode, "line": {"color": "var(--accent)"}}
    curve["hovertemplate"] = "%{y:.4~g}<extra></extra>"
    if dimension.options is None:
        outline: figures.Json = {"x": x + x[::-1], "y": lows + highs[::-1], "hoverinfo": "skip"}
        data = [outline | {"mode": "none", "fill": "toself", "fillcolor": "var(--band)"}, curve]
    else:
        data = [curve | {"error_y": figures.error_bars(predictions, "var(--accent)")}]
    if risky:
        risks = {"x": x, "y": [1 - each.p_feasible for each in predictions], "yaxis": "y2", "mode": mode}
        line = {"color": "var(--fall)", "dash": "dot", "width": 1.5}
        data.append(risks | {"line": line, "marker": figures.FELL, "hovertemplate": "%{y:.0%} fall<extra></extra>"})
    star = {"x": [dimension.position(centre.params[dimension.name])], "y": [centre.mean], "hoverinfo": "skip"}
    data.append(star | {"mode": "markers", "marker": figures.RECOMMENDED | {"size": 12}, "cliponaxis": False})
    risk_axis = figures.axis(
        overlaying="y", side="right", range=[-0.01, 1.01], fixedrange=True, automargin=False, showgrid=False
    )
    risk_ticks = {"tickvals": [0, 0.5, 1], "tickformat": ".0%", "tickfont": {"color": "var(--fall)", "size": 10}}
    return figures.figure(
        data,
        showlegend=False,
        hovermode="x",
        margin={"l": 32, "r": 38 if risky else 8, "t": 10, "b": 24, "pad": 4},
        xaxis=figures.axis_along(dimension, showgrid=False, nticks=5),
        yaxis=figures.axis(autorangeoptions=scale, nticks=5),
        yaxis2=risk_axis | risk_ticks,
    )
