"""What happened?"""

from itertools import chain
from typing import Any
from urllib.parse import quote

from fastapi.responses import StreamingResponse

import surefoot
from surefoot_apps.dashboard.paging import Paging
from surefoot_apps.dashboard.rendering import spread
from surefoot_apps.dashboard.subject import Subject
from surefoot_apps.files.exporting import csv_chunks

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


def download(subject: Subject) -> StreamingResponse:
    """Every trial that passes the filters. Unless sorted on purpose, the oldest is first, as an import expects."""
    chosen = selection(subject)
    chosen["descending"] &= bool(subject.query.get("sort"))
    pages = subject.study.pages(**chosen)
    first = next(pages)  # So that a refusal comes as a page, and not as a broken file.
    chunks = csv_chunks(subject.study, (trial for page in chain([first], pages) for trial in page.trials))
    disposition = f"attachment; filename*=UTF-8''{quote(subject.study.name, safe='')}.csv"
    return StreamingResponse(chunks, media_type="text/csv", headers={"Content-Disposition": disposition})


def _page(subject: Subject, asked: Paging) -> tuple[list[surefoot.Trial], Paging]:
    pages = list(subject.study.pages(**selection(subject), skip=asked.skip, limit=asked.size))
    paging = asked.of(pages[0].total)
    if paging.number != asked.number:
        return _page(subject, paging)
    return [trial for page in pages for trial in page.trials], paging
