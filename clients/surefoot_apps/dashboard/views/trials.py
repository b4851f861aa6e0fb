"""What happened?"""

from typing import Any

import surefoot
from surefoot_apps.dashboard.paging import Paging
from surefoot_apps.dashboard.rendering import spread
from surefoot_apps.dashboard.subject import Subject

TRIALS_A_PAGE = 50
MOST_RUNNING = 64


def selection(subject: Subject) -> dict[str, Any]:
    """The filters and order in the address, as keywords of `Study.pages`."""
    query = subject.query
    return {
        "state": query.get("state") or (),
        "worker": query.get("worker") or None,
        "where": [bound.strip() for bound in query.get("where", "").split(";") if bound.strip()],
        "order_by": query.get("sort") or "id",
        "descending": query.get("order") != "ascending",
    }


def view(subject: Subject) -> dict[str, Any]:
    paging, problem = Paging.asked(subject.query, TRIALS_A_PAGE), None
    try:
        trials, paging = _page(subject, paging)
    except surefoot.InvalidArgument as error:
        trials, problem = [], str(error)
    metrics = [trial.metrics for trial in trials]
    return {
        "running": subject.study.trials("running", limit=MOST_RUNNING) if subject.study.counts.running else [],
        "rows": list(zip(trials, metrics, strict=True)),
        "scales": {name: spread(each.get(name) for each in metrics) for name in subject.metrics},
        "selection": selection(subject),
        "paging": paging,
        "problem": problem,
    }


def _page(subject: Subject, asked: Paging) -> tuple[list[surefoot.Trial], Paging]:
    pages = list(subject.study.pages(**selection(subject), skip=asked.skip, limit=asked.size))
    paging = asked.of(pages[0].total)
    if paging.number != asked.number:
        return _page(subject, paging)
    return [trial for page in pages for trial in page.trials], paging
