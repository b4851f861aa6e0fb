"""The addresses that can be read, and shared."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

import surefoot
from surefoot_apps.dashboard.access import Visitor
from surefoot_apps.dashboard.pacing import Pacer
from surefoot_apps.dashboard.rendering import render
from surefoot_apps.dashboard.subject import Subject
from surefoot_apps.dashboard.views import compare, maps, model, overview, parameters, trials

_VIEWS = {"overview": overview, "parameters": parameters, "map": maps, "model": model, "trials": trials}

router = APIRouter()


@router.get("/")
def studies_page(request: Request, client: Visitor) -> Response:
    studies = client.studies()
    return _live(request, "studies", studies, lambda: {"studies": studies})


@router.get("/compare")
def compare_page(request: Request, client: Visitor, study: Annotated[tuple[str, ...], Query()] = ()) -> Response:
    if not 0 < len(study) <= compare.MOST_STUDIES:
        raise surefoot.InvalidArgument(f"Tick from 1 to {compare.MOST_STUDIES} studies in the list to compare them")
    studies = [_study(client, each) for each in dict.fromkeys(study)]
    return _live(request, "compare", studies, lambda: compare.view([Subject(each, {}) for each in studies]))


@router.get("/studies/{study_id}/trials.csv")
def download_trials(request: Request, client: Visitor, study_id: str) -> StreamingResponse:
    return trials.download(Subject(_study(client, study_id), request.query_params))


@router.get("/studies/{study_id}/trials/{trial_id:int}")
def trial_page(request: Request, client: Visitor, study_id: str, trial_id: int) -> Response:
    subject = Subject(_study(client, study_id), request.query_params)
    return _live(
        request, "trial", [subject.study], lambda: {"subject": subject, "trial": subject.study.trial(trial_id)}
    )


@router.get("/studies/{study_id}")
@router.get("/studies/{study_id}/{tab}")
def study_page(request: Request, client: Visitor, study_id: str, tab: str = "overview") -> Response:
    if tab not in _VIEWS:
        raise HTTPException(404)
    subject = Subject(_study(client, study_id), request.query_params)
    return _live(request, tab, [subject.study], lambda: {"subject": subject, **_VIEWS[tab].view(subject)})


def _study(client: surefoot.Client, study_id: str) -> surefoot.Study:
    study = client.study(id=study_id)
    if study.state == "deleted":
        raise surefoot.NotFound(f"The study “{study.name}” was deleted; `surefoot restore` brings it back")
    return study


def _live(
    request: Request, template: str, studies: list[surefoot.Study], view: Callable[[], dict[str, Any]]
) -> Response:
    """The visitor has just fetched `studies` with their own token, so they may see a page rendered for another."""
    pacer: Pacer = request.app.state.pacer
    known = request.headers.get("if-none-match")
    page = pacer.get(
        f"{request.url.path}?{request.url.query}",
        tuple((study.id, study.revision) for study in studies),
        lambda etag: render(request, template, etag=etag, **view()),
        polling=known is not None,
    )
    if page.etag == known:
        return Response(status_code=304)
    return HTMLResponse(page.html, headers={"ETag": page.etag})
