"""Where does it fall?"""

import math
from typing import Any

import surefoot
from surefoot_apps.dashboard import figures
from surefoot_apps.dashboard.dimensions import Dimension
from surefoot_apps.dashboard.rendering import link
from surefoot_apps.dashboard.subject import Subject

GRID_POINTS = 21
MOST_TRIALS = 300
MOST_PARALLEL_AXES = 20

_CHANCES = {"zmin": 0, "zmax": 1, "contours": {"start": 0.1, "end": 0.9, "size": 0.1}}


def view(subject: Subject) -> dict[str, Any]:
    if not subject.finished:
        return {}
    by_relevance = sorted(subject.parameters, key=lambda name: -subject.relevance.get(name, 0))
    x = _chosen(subject, "x", by_relevance)
    y = _chosen(subject, "y", [name for name in by_relevance if name != x.name] or by_relevance)
    trials = [trial for trial in subject.study.progress(MOST_TRIALS).trials if not trial.excluded]
    axes = [each for name, each in subject.parameters.items() if name in by_relevance[:MOST_PARALLEL_AXES]]
    return {
        "x": x,
        "y": y,
        "address": link(f"{subject.path}/map", dict(subject.query), x=x.name, y=y.name),
        "maps": _maps(subject, x, y, trials) if x != y else [],
        "trials": trials,
        "axes": axes,
        "parallel_figure": _parallel_figure(subject, axes, trials),
    }


def _chosen(subject: Subject, key: str, defaults: list[str]) -> Dimension:
    name = subject.query.get(key, defaults[0])
    if name not in subject.parameters:
        raise surefoot.InvalidArgument(f"{key} is {name!r}, which is no parameter of this study; open its map afresh")
    return subject.parameters[name]


def _maps(subject: Subject, x: Dimension, y: Dimension, trials: list[surefoot.Trial]) -> list[tuple[str, figures.Json]]:
    points = _points(subject, x, y, trials)
    layout = {"xaxis": _map_axis(x), "yaxis": _map_axis(y), "showlegend": True}
    columns, rows = x.grid(GRID_POINTS), y.grid(GRID_POINTS)
    predictions = subject.predict_around_centre([{x.name: a, y.name: b} for b in rows for a in columns])
    if not predictions:
        return [("Trials", figures.figure(points, **layout))]

    def surface(values: list[float], palette: str, style: str, **more: Any) -> figures.Json:
        smooth = x.options is None and y.options is None and min(len(columns), len(rows)) > 5
        contours = {"type": "contour", "line": {"color": "var(--faint)"}, "ncontours": 11}
        trace = {
            **(contours if smooth else {"type": "heatmap"}),
            "x": [x.position(value) for value in columns],
            "y": [y.position(value) for value in rows],
            "z": [values[start : start + len(columns)] for start in range(0, len(values), len(columns))],
            "colorscale": [[0, f"var(--{palette}-low)"], [1, f"var(--{palette}-high)"]],
            "colorbar": {"thickness": 10, "outlinewidth": 0, "xpad": 0, "ypad": 0, "tickformat": style},
            "hovertemplate": f"%{{z:{style}}}<extra></extra>",
            "showlegend": False,
            "uid": "surface",
        }
        return figures.figure([trace | more, *points], **layout)

    means = [each.mean for each in predictions]
    risks = [1 - each.p_feasible for each in predictions]
    maps = [
        (f"Predicted {subject.objective_label}", surface(means, "reward", ".6~g", reversescale=not subject.maximize)),
        ("Chance of falling", surface(risks, "risk", ".0%", **_CHANCES)),
    ]
    if subject.definition.limits:
        breaches = [1 - each.p_within_limits for each in predictions]
        maps.append(("Chance of breaking a limit", surface(breaches, "risk", ".0%", **_CHANCES)))
    return maps


def _map_axis(dimension: Dimension) -> figures.Json:
    if dimension.options is not None or dimension.step:
        return figures.axis_along(dimension, dimension.label)
    ends = [math.log10(end) if dimension.parameter.log else end for end in dimension.grid(2)]
    return figures.axis_along(dimension, dimension.label, range=ends)


def _points(subject: Subject, x: Dimension, y: Dimension, trials: list[surefoot.Trial]) -> list[figures.Json]:
    def points(name: str, marker: figures.Json, settings: dict[int, Any], hover: str, **more: Any) -> figures.Json:
        across, up = ([each.position(params[each.name]) for params in settings.values()] for each in (x, y))
        return figures.trial_points(name, marker, list(settings), across, up, hover, cliponaxis=False, **more)

    measured = [trial for trial in trials if trial.value is not None]
    fell = {trial.id: trial.params for trial in trials if trial.value is None}
    dot = {"color": "var(--ink)", "size": 5, "opacity": 0.55}
    readings = [f"{trial.value:.4g}" for trial in measured]
    best = {subject.best.trial_id: subject.best.params} if subject.best else {}
    return [
        points("Measured", dot, {trial.id: trial.params for trial in measured}, "%{text}", text=readings),
        points("Fell", figures.FELL, fell, "fell"),
        points("Recommended", figures.RECOMMENDED, best, "recommended"),
    ]


def _parallel_figure(subject: Subject, axes: list[Dimension], trials: list[surefoot.Trial]) -> figures.Json:
    """Drawn with plain lines, since Plotly's own parallel coordinates need WebGL, and scripts built from text."""

    def lines(name: str, settings: list[dict[str, Any]], color: str, width: float = 1) -> figures.Json:
        heights = [[*(round(each.fraction(params[each.name]), 3) for each in axes), None] for params in settings]
        return {
            "name": name,
            "uid": color,
            "mode": "lines" if len(axes) > 1 else "markers",
            "x": [*range(len(axes)), None] * len(settings),
            "y": [height for line in heights for height in line],
            "line": {"color": f"var(--{color})", "width": width},
            "hoverinfo": "skip",
        }

    def end_label(index: int, end: int) -> figures.Json:
        value = axes[index].grid(2)[-end]
        text = figures.plain(f"{value:.6g}" if isinstance(value, float) else axes[index].write(value), 12)
        return {"x": index, "y": end, "yshift": 24 * end - 12, "text": text, "showarrow": False}

    measured = [trial for trial in trials if trial.value is not None]
    ranked = [trial.params for trial in sorted(measured, key=lambda trial: trial.value or 0, reverse=subject.maximize)]
    top = -(-len(ranked) // 10)
    data = [
        lines("Measured", ranked[top:], "faint"),
        lines("Fell", [trial.params for trial in trials if trial.value is None], "fall-faint"),
        lines("Best tenth", ranked[:top], "accent"),
        lines("Recommended", [subject.best.params] if subject.best else [], "best", 3),
    ]
    names = [f"{figures.plain(each.name, 20)}<br>{figures.plain(each.parameter.unit, 20)}" for each in axes]
    return figures.figure(
        data,
        showlegend=True,
        xaxis=figures.axis(tickvals=list(range(len(axes))), ticktext=names, range=[-0.5, len(axes) - 0.5])
        | {"gridcolor": "var(--rule)", "tickfont": {"size": 11}},
        yaxis=figures.axis(visible=False, range=[-0.09, 1.09]),
        annotations=[end_label(index, end) for index in range(len(axes)) for end in (0, 1)],
    )
