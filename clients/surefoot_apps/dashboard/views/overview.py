"""What should I run, and is it still improving?"""

import json
from typing import Any

import surefoot
from surefoot_apps.dashboard import figures
from surefoot_apps.dashboard.subject import Subject


def view(subject: Subject) -> dict[str, Any]:
    best, definition = subject.best, subject.definition
    diagnostics = subject.diagnostics if definition.drift or definition.learn_from else None
    progress = subject.study.progress()
    values = [trial.value for trial in progress.trials if trial.value is not None]
    clip, off_scale = figures.without_wild(values, subject.maximize)
    changed_at = diagnostics.changed_at_trial_id if diagnostics else None
    return {
        "best": best,
        "best_json": json.dumps(best.params, indent=2) if best else None,
        "progress": progress,
        "progress_figure": _progress_figure(subject, progress, clip, changed_at),
        "off_scale": off_scale,
        "changed_at": changed_at,
        "changes_gradually": diagnostics and diagnostics.changes_gradually,
        "agreement": diagnostics.source_agreement if diagnostics else {},
    }


def _progress_figure(
    subject: Subject, progress: surefoot.Progress, clip: figures.Json, changed_at: int | None
) -> figures.Json:
    measured = [trial for trial in progress.trials if trial.value is not None]
    falls = [trial.id for trial in progress.trials if trial.state == "infeasible"]
    reading = f"%{{y:.4~g}} {figures.plain(subject.definition.unit)}"
    data = []
    for name, marker, excluded in [("Measured", figures.MEASURED, False), ("Excluded", figures.EXCLUDED, True)]:
        trials = [trial for trial in measured if trial.excluded == excluded]
        ids = [trial.id for trial in trials]
        data.append(figures.trial_points(name, marker, ids, ids, [trial.value for trial in trials], reading))
    if falls:  # Even empty, their strip would hide the lowest readings.
        data.append(figures.trial_points("Fell", figures.FELL, falls, falls, [0] * len(falls), "fell", yaxis="y2"))
    if progress.steps:
        line = figures.best_so_far("Best estimate", progress.steps, progress.trials[-1].id, "var(--accent)")
        data.append(line | {"uid": "best", "hoverinfo": "skip", "hovertemplate": None})
    if best := subject.best:
        ids = [best.trial_id]
        data.append(figures.trial_points("Recommended", figures.RECOMMENDED, ids, ids, [best.mean], reading))
    change = {
        "type": "line",
        "x0": changed_at,
        "x1": changed_at,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": {"color": "var(--muted)", "dash": "dash", "width": 1},
        "label": {"text": "changed", "textposition": "end", "textangle": 0, "yanchor": "bottom"},
    }
    last_trial = max((trial.id for trial in progress.trials), default=0)
    return figures.figure(
        data,
        showlegend=True,
        xaxis=figures.trial_axis(last_trial, anchor="free", position=0, showgrid=False),
        yaxis=figures.axis(
            subject.objective_label, domain=[0.1 if falls else 0, 1], autorangeoptions=clip, visible=bool(measured)
        ),
        yaxis2=figures.axis(domain=[0, 0.08], range=[-1, 1], fixedrange=True, tickvals=[0], ticktext=["fell"]),
        shapes=[change] if changed_at else [],
    )
