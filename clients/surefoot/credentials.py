"""The one file that a robot needs to reach a server."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from surefoot import _checks as check
from surefoot.errors import InvalidArgument


@dataclass(frozen=True)
class Credentials:
    """`certificate` is the PEM text to trust (else the system's roots), and `server_name` the name to expect in it."""

    address: str | None = None
    token: str | None = field(default=None, repr=False)
    certificate: str | None = field(default=None, repr=False)
    server_name: str | None = None
    tls: bool = True

    @classmethod
    def find(cls, given: str | os.PathLike[str] | Credentials | None) -> Credentials:
        """Those given, else the file that SUREFOOT_CREDENTIALS names, else none."""
        found = given or os.environ.get("SUREFOOT_CREDENTIALS") or cls(tls=False)
        if isinstance(found, (str, os.PathLike)):
            return cls.read(found)
        if not isinstance(found, Credentials):
            raise check.wrong("credentials", type(found), "the path of a credentials file")
        return found

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Credentials:
        remedy = "make one with `surefoot token create NAME`"
        try:
            content: Any = json.loads(Path(path).expanduser().read_bytes())
        except OSError as error:
            raise InvalidArgument(f"cannot read the credentials file {path}: {error.strerror}; {remedy}") from None
        except ValueError:
            content = None
        # These messages leave out the file's content, which holds a secret.
        if not isinstance(content, Mapping) or not {"address", "token"} & set(content):
            raise InvalidArgument(f"{path} is not a credentials file; {remedy}")
        texts = {name: content.get(name) for name in ("address", "token", "certificate", "server_name")}
        for name, value in texts.items():
            if value is not None and not isinstance(value, str):
                raise InvalidArgument(f"{name} in {path} is not text; {remedy}")
        token = texts["token"] or ""
        if not (token.isascii() and token.isprintable()):
            raise InvalidArgument(f"the token in {path} is damaged; {remedy}")
        return cls(tls=check.flag(f"tls in {path}", content.get("tls", True)), **texts)
