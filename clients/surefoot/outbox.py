"""A folder of reports that no server has acknowledged yet, one JSON file each.

A file is locked while some process is sending it, so that others pass it by; the lock dies with the process. Should
two send the same report all the same, the server stores it once.
"""

from __future__ import annotations

import json
import os
import sys
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

from surefoot import _checks as check
from surefoot.errors import InvalidArgument
from surefoot.results import Result, Run

if sys.platform != "win32":
    import fcntl


def default_folder() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    return Path(os.environ.get("SUREFOOT_OUTBOX") or Path(state, "surefoot", "outbox"))


@dataclass(frozen=True)
class Report:
    """How a trial ended: with a result, or else abandoned. `study_id` is empty if only the name was known.

    `typed` holds settings as a person wrote them. Only the study can tell whether 01 is a number or an option's name.
    `handed_out` holds the trial's settings and context, so that a refused report can be added by hand.
    """

    address: str
    study: str
    study_id: str
    trial_id: int
    result: Result | None
    abandon_reason: str = ""
    typed: dict[str, str] = field(default_factory=dict)
    trial_key: str = ""
    handed_out: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> str:
        result = self.result and {**vars(self.result), "value": [vars(run) for run in self.result.runs]}
        return json.dumps({**vars(self), "result": result}, default=_jsonable)

    @classmethod
    def from_json(cls, text: str | bytes) -> Report:
        try:
            fields = json.loads(text)
            result = fields["result"]
            result = result and Result(**{**result, "value": [Run(**run) for run in result["value"]]})
            report = cls(**{**fields, "result": result})
            check.integer("trial_id", report.trial_id)
            check.texts(
                "the study and reason", [report.study, report.study_id, report.abandon_reason, report.trial_key]
            )
            check.named("typed", report.typed)
        except (ValueError, TypeError, LookupError) as error:
            raise InvalidArgument(f"the file is damaged: {error}") from None
        return report


def _jsonable(value: Any) -> Any:
    if hasattr(value, "timestamp"):
        return value.timestamp()
    if hasattr(value, "items"):
        return dict(value)
    return float(value) if check.plain(value) is value else check.plain(value)


class Letter:
    """A report's file, open and locked until `close`."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self._file = file

    def read(self) -> Report:
        """A result that states no time was measured when its file was written."""
        report = Report.from_json(self._file.read())
        if report.result is None or report.result.time is not None:
            return report
        return replace(report, result=replace(report.result, time=os.fstat(self._file.fileno()).st_mtime))

    def sync(self) -> None:
        """Makes it survive a power cut."""
        os.fsync(self._file.fileno())
        if sys.platform != "win32":
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def close(self) -> None:
        self._file.close()

    def discard(self) -> None:
        self._let_go()
        self.path.unlink(missing_ok=True)

    def set_aside(self, reason: str) -> None:
        """Moves it to the refused reports, with the reason beside it."""
        self._let_go()
        refused = self.path.parent / "refused" / self.path.name
        with suppress(OSError):  # It then stays where it is, which loses nothing.
            refused.parent.mkdir(exist_ok=True)
            self.path = self.path.replace(refused)
            refused.with_suffix(".txt").write_text(reason + "\n", encoding="utf-8")

    def _let_go(self) -> None:
        if sys.platform == "win32":  # Windows cannot move or delete an open file.
            self.close()


class Outbox:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(os.path.expanduser(folder)).absolute()  # noqa: PTH111 (Path's raises if there is no home)

    def put(self, report: Report) -> Letter:
        # The name says whose it is, so that a look at the folder need not open any file.
        name = f"{time.time_ns()}-{os.urandom(4).hex()}-{_tag(report.address)}-{_tag(report.study_id)}"
        draft, path = self.folder / f"{name}.tmp", self.folder / f"{name}.json"
        content = report.to_json().encode()
        try:
            file = draft.open("xb")
        except FileNotFoundError:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = draft.open("xb")
        try:
            _lock(file)
            file.write(content)
            file.flush()
            if sys.platform == "win32":
                file.close()
            draft.replace(path)
        except OSError:
            draft.unlink(missing_ok=True)
            file.close()
            raise
        return Letter(path, path.open("r+b") if file.closed else file)

    def waiting(self, address: str | None = None, study_id: str = "") -> list[Path]:
        """The files for this server or this study, oldest first; with no address, all of them."""
        try:
            names = os.listdir(self.folder)  # noqa: PTH208 (several times faster, and on the path of every suggestion)
        except OSError:
            return []
        server, study = "" if address is None else f"-{_tag(address)}-", f"-{_tag(study_id)}.json"
        return [
            self.folder / name
            for name in sorted(names)
            if name.endswith(".json") and (server in name or (study_id and name.endswith(study)))
        ]

    def refused(self) -> list[Path]:
        return sorted(self.folder.glob("refused/*.json"))

    def retry_refused(self) -> None:
        """Puts the refused reports back among the waiting ones."""
        for path in self.refused():
            path.replace(self.folder / path.name)
            path.with_suffix(".txt").unlink(missing_ok=True)

    def remember(self, address: str, name: str, study_id: str) -> None:
        """Notes which study a name means, so that a report made out of reach cannot go to a later namesake."""
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self.recall(address, name) != study_id:
                self._id_file(address, name).write_text(study_id, encoding="utf-8")

    def recall(self, address: str, name: str) -> str:
        with suppress(OSError):
            return self._id_file(address, name).read_text(encoding="utf-8")
        return ""

    def _id_file(self, address: str, name: str) -> Path:
        return self.folder / f"{_tag(address)}-{_tag(name)}.id"

    @staticmethod
    def take(path: Path) -> Letter | None:
        """Returns None if another sender has it, or has just delivered it."""
        try:
            file = path.open("r+b")
        except FileNotFoundError:
            return None
        if _lock(file) and path.exists():
            return Letter(path, file)
        file.close()
        return None


def _tag(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"


def _lock(file: BinaryIO) -> bool:
    """False if another sender holds the lock. Some file systems have no locks, which costs only a repeated call."""
    if sys.platform != "win32":
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
    return True
