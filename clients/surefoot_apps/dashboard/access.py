"""Whose credentials a call to the service carries. The service alone decides what they allow."""

import json
import os
import re
import time
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Annotated

from fastapi import APIRouter, Depends, File, Form, Request, Response

import surefoot

_VISITORS_KEPT = 64
_SIGNED_IN_SECONDS = 30 * 24 * 3600
_PROBE_SECONDS = 10
_TOKEN = re.compile(r"[!-~]{1,1000}")

router = APIRouter()


class Access:
    """Without `login`, everyone shares the dashboard's credentials. With it, the dashboard's token is never used."""

    def __init__(
        self, address: str | None, credentials: str | os.PathLike[str] | surefoot.Credentials | None, *, login: bool
    ) -> None:
        own = surefoot.Credentials.find(credentials)

        def connect(token: str | None) -> surefoot.Client:
            return surefoot.connect(address, credentials=replace(own, token=token), timeout=0, outbox=False)

        self.login = login
        self._next_probe = 0.0
        self._shared = connect(None if login else own.token)
        self._connect: Callable[[str], surefoot.Client] = lru_cache(_VISITORS_KEPT)(connect)

    def client(self, token: str) -> surefoot.Client:
        if not self.login:
            return self._shared
        if not _TOKEN.fullmatch(token):
            raise surefoot.Unauthenticated("that is not a Surefoot token; make one with `surefoot token create NAME`")
        if time.monotonic() >= self._next_probe:
            self._require_tokens()
            self._next_probe = time.monotonic() + _PROBE_SECONDS
        return self._connect(token)

    def _require_tokens(self) -> None:
        """A service that checks no tokens would let any made-up one in."""
        try:
            self._shared.study(id="")
        except surefoot.Unauthenticated:
            return
        except (surefoot.NotFound, surefoot.InvalidArgument):
            pass
        raise surefoot.PermissionDenied(
            "the service takes calls without a token, so nobody can be signed in; have it require tokens"
        )

    def close(self) -> None:
        self._shared.close()


def _cookie_name(request: Request) -> str:
    # Browsers share cookies between the ports of a host.
    return f"__Host-surefoot-{request.url.port or 443}"


def _visitor(request: Request) -> surefoot.Client:
    access: Access = request.app.state.access
    return access.client(request.cookies.get(_cookie_name(request), ""))


Visitor = Annotated[surefoot.Client, Depends(_visitor)]


def _remember(request: Request, token: str, seconds: int) -> Response:
    response = Response(status_code=204)
    # Lax lets a shared link open signed in. Changes are posted, and the guard checks their origin.
    response.set_cookie(_cookie_name(request), token, seconds, secure=True, httponly=True, samesite="lax")
    return response


@router.post("/login")
def sign_in(request: Request, token: Annotated[str, Form()] = "", file: Annotated[bytes, File()] = b"") -> Response:
    token = token.strip()
    if file or token.startswith("{"):
        try:
            token = str(json.loads(file or token)["token"])
        except (ValueError, LookupError, TypeError, RecursionError):
            raise surefoot.Unauthenticated("that is not a credentials file from `surefoot token create`") from None
    request.app.state.access.client(token).studies()
    return _remember(request, token, _SIGNED_IN_SECONDS)


@router.post("/logout")
def sign_out(request: Request) -> Response:
    return _remember(request, "", 0)
