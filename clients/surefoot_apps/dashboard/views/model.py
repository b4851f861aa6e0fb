"""Can I trust the model?"""

from typing import Any

import surefoot
from surefoot_apps.dashboard import figures
from surefoot_apps.dashboard.subject import Subject


def view(subject: Subject) -> dict[str, Any]:
    diagnostics = subject.diagnostics
    if diagnostics is None or not diagnostics.left_out:
        return {"diagnostics": diagnostics, "left_out_figure": None}
    clip, off_scale = figures.without_wild([each.measured for each in diagnostics.left_out], subject.maximize)
    figure = _left_out_figure(subject, diagnostics.left_out, clip)
    return {"diagnostics": diagnostics, "left_out_figure": figure, "off_scale": off_scale}


def _left_out_figure(subject: Subject, left_out: list[surefoot.LeftOut], clip: figures.Json) -> figures.Json:
    def points(name: str, marker: figures.Json, inside: bool) -> figures.Json:
        group = [each for each in left_out if (each.low <= each.measured <= each.high) == inside]
        return figures.trial_points(
            name,
            marker,
            [each.trial_id for each in group],
            [each.measured for each in group],
            [each.mean for each in group],
            "measured %{x:.4~g}, predicted %{y:.4~g}",
            error_y=figures.error_bars(group, "var(--band)" if inside else "var(--fall-faint)"),
        )

    ends = [min(each.measured for each in left_out), max(each.measured for each in left_out)]
    line = {"color": "var(--muted)", "dash": "dash", "width": 1}
    return figures.figure(
        [
            {"name": "Perfect", "x": ends, "y": ends, "mode": "lines", "line": line, "hoverinfo": "skip"},
            points("Within its interval", {"color": "var(--accent)", "size": 6}, True),
            points("Outside it", {"color": "var(--fall)", "size": 7, "symbol": "diamond"}, False),
        ],
        xaxis=figures.axis(f"Measured {subject.objective_label}", autorangeoptions=clip),
        yaxis=figures.axis(f"Predicted {subject.objective_label}", autorangeoptions=clip),
    )
