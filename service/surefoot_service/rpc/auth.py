"""Tokens, and the weakest role that may make each call."""

import hashlib
import re
import secrets
import time
from dataclasses import replace

import grpc
from sqlalchemy import Connection

from surefoot_service.store import Store, tokens
from surefoot_service.store.tokens import TokenRow
from surefoot_service.studies.errors import hint, shown

ROLES = READ_ONLY, WORKER, ADMIN = "read-only", "worker", "admin"
"""Weakest first."""

_READS = ["GetStudy", "ListStudies", "GetTrial", "ListTrials", "GetBest", "Predict", "GetRelevance", "GetProgress"]
_WORK = ["CreateStudy", "SuggestTrials", "QueueSettings", "ReportResult", "AbandonTrial", "RenewLease", "AddTrials"]
_NEEDED = {
    **dict.fromkeys([*_READS, "GetDiagnostics", "ServerReflectionInfo"], READ_ONLY),
    **dict.fromkeys([*_WORK, "Refit"], WORKER),
}


class Denied(Exception):
    """The message never quotes what the caller sent."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def needed_role(method: str) -> str:
    """A call that nobody has listed is for admins."""
    return _NEEDED.get(method, ADMIN)


def admit(store: Store, method: str, authorization: str) -> str:
    """Returns the name of the caller's token. The database is asked every time, so a revocation holds at once."""
    remedy = "get a credentials file from `surefoot token create NAME` on the server"
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer":
        raise Denied(grpc.StatusCode.UNAUTHENTICATED, f"this server needs a token; {remedy}")
    with store.reading() as db:
        token = tokens.with_hash(db, _hash(secret.strip()))
    if token is None:
        raise Denied(grpc.StatusCode.UNAUTHENTICATED, f"this server does not know the token; {remedy}")
    if token.revoke_time is not None:
        raise Denied(grpc.StatusCode.UNAUTHENTICATED, f"the token {token.name!r} was revoked; {remedy}")
    needed = needed_role(method)
    if ROLES.index(token.role) < ROLES.index(needed):
        raise Denied(
            grpc.StatusCode.PERMISSION_DENIED,
            f"{method} needs the role {needed}, and the token {token.name!r} is {token.role}; "
            f"use one from `surefoot token create NAME --role {needed}`",
        )
    return token.name


def create_token(db: Connection, name: str, role: str, *, replacing: bool = False) -> str:
    """Returns the secret, which cannot be had again."""
    if not re.fullmatch(r"\w[\w.@-]{0,59}", name):
        raise ValueError(f"a token cannot be named {shown(name)}; use up to 60 letters, digits and any of - _ . @")
    if role not in ROLES:
        raise ValueError(f"there is no role {shown(role)}; {hint(role, ROLES)}")
    old = tokens.by_name(db).get(name)
    if old and old.revoke_time is None and not replacing:
        raise ValueError(f"there is already a token named {name!r}; choose another name, or add --replace")
    secret = "surefoot_" + secrets.token_urlsafe(32)
    tokens.save(db, TokenRow(name, role, _hash(secret), time.time()))
    return secret


def revoke_token(db: Connection, name: str) -> None:
    known = tokens.by_name(db)
    if name not in known:
        raise ValueError(f"there is no token named {shown(name)}; {hint(name, known)}")
    if known[name].revoke_time is None:
        tokens.save(db, replace(known[name], revoke_time=time.time()))


def _hash(secret: str) -> str:
    """A secret of 256 random bits cannot be guessed, so a slow, salted hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
