"""Puts the web application together: routes, static files, the guard, and what each error looks like."""

import gzip
from functools import cache
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware

import surefoot
from surefoot_apps.dashboard import access, forms, pages
from surefoot_apps.dashboard.guard import Guard
from surefoot_apps.dashboard.pacing import Pacer
from surefoot_apps.dashboard.rendering import PLOTLY_PATH, render, sentence

_STATUSES = {
    surefoot.InvalidArgument: 400,
    surefoot.Unauthenticated: 401,
    surefoot.PermissionDenied: 403,
    surefoot.NotFound: 404,
    surefoot.AlreadyExists: 409,
    surefoot.FailedPrecondition: 409,
    surefoot.Unavailable: 503,
}


def create_app(gate: access.Access) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.access = gate
    app.state.pacer = Pacer()
    app.include_router(pages.router)
    app.include_router(forms.router)
    if gate.login:
        app.include_router(access.router)
    app.add_api_route(PLOTLY_PATH, _plotly)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_exception_handler(surefoot.Error, _explain)
    app.add_exception_handler(HTTPException, _explain)
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.add_middleware(Guard, loopback_only=not gate.login)
    return app


@cache
def _compressed_plotly() -> bytes:
    return gzip.compress(files("plotly").joinpath("package_data/plotly.min.js").read_bytes(), compresslevel=1)


def _plotly() -> Response:
    headers = {"Content-Encoding": "gzip", "Cache-Control": "max-age=31536000, immutable"}
    return Response(_compressed_plotly(), media_type="text/javascript", headers=headers)


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    else:
        status, message = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 502), str(error)
    if request.method == "POST":
        return PlainTextResponse(sentence(message), status)
    template = "login" if status == 401 and request.app.state.access.login else "error"
    return HTMLResponse(render(request, template, status=status, message=message), status)
