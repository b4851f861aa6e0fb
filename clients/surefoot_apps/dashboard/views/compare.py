"""Which of several studies is doing best?"""

from typing import Any

from surefoot_apps.dashboard import figures
from surefoot_apps.dashboard.subject import Subject

MOST_STUDIES = 8
"""As many as the style sheet has colours for."""

_LINES = ("solid", "dash")


def view(subjects: list[Subject]) -> dict[str, Any]:
    """Studies share a figure only if they share an objective and its unit."""
    curves: dict[str, list[figures.Json]] = {}
    estimates = []
    for index, subject in enumerate(subjects):
        progress = subject.study.progress(max_trials=2)
        estimates.append(progress.steps[-1] if progress.steps else None)
        if progress.steps:
            counts = subject.study.counts
            last = subject.finished + counts.abandoned
            curve = figures.best_so_far(subject.study.name, progress.steps, last, f"var(--series-{index})")
            curve["line"]["dash"] = _LINES[index // 4]
            curves.setdefault(subject.objective_label, []).append(curve)
    trial_axis = figures.trial_axis(max((curve["x"][-1] for data in curves.values() for curve in data), default=0))
    plots = {
        label: figures.figure(data, showlegend=True, xaxis=trial_axis, yaxis=figures.axis(label))
        for label, data in curves.items()
    }
    return {"rows": list(zip(subjects, estimates, strict=True)), "plots": plots}
