"""Gets each report to the server exactly once, by way of the outbox."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from google.protobuf.message import Message

from surefoot.connection import Connection, log
from surefoot.definition import Definition
from surefoot.errors import AccessDenied, Error, InvalidArgument, NotFound, Unavailable, Undelivered
from surefoot.outbox import Letter, Outbox, Report
from surefoot.space import Choice, Parameter
from surefoot_api.v1 import surefoot_pb2 as pb

# A report that is acknowledged within this time is on the server's disk, and need never be forced onto ours.
_PROMPT_SECONDS = 1.0


class Courier:
    def __init__(self, connection: Connection, outbox: Outbox | None) -> None:
        self._connection = connection
        self._outbox = outbox
        self._passed_over: set[Path] = set()
        self._has_warned = False

    def send(self, report: Report, definition: Definition | None, patience: float | None = None) -> pb.Trial:
        """Returns once the server has the report. Without a definition, the study is looked up on delivery."""
        request = _request(report, report.study_id, definition) if definition else None
        letter = self._keep(report)
        if letter is None:
            return self._deliver(report, request, patience)
        with closing(letter):
            try:
                trial = self._deliver_kept(letter, report, request, patience)
            except Unavailable as error:
                raise Undelivered(
                    f"{error}. The report of trial {report.trial_id} is kept in {letter.path}, and will be sent "
                    "before the next suggestion"
                ) from None
            except AccessDenied as error:
                letter.sync()
                raise type(error)(f"{error} (the report waits in {letter.path})") from None
            except Error as error:
                letter.set_aside(str(error))
                raise type(error)(f"{error} (the refused report is kept in {letter.path})") from None
            letter.discard()
            return trial

    def flush(self, study_id: str = "") -> int:
        """Sends what waits for this server, or for this study under another address. Returns how many arrived."""
        if self._outbox is None:
            return 0
        delivered = 0
        for path in self._outbox.waiting(self._connection.address, study_id):
            if path not in self._passed_over and (letter := self._take(path)):
                with closing(letter):
                    delivered += self._send_late(letter)
        return delivered

    def _take(self, path: Path) -> Letter | None:
        try:
            return Outbox.take(path)
        except OSError as error:
            self._passed_over.add(path)
            log.warning("Cannot open the waiting report %s: %s.", path, error.strerror)
            return None

    def _keep(self, report: Report) -> Letter | None:
        try:
            return self._outbox.put(report) if self._outbox else None
        except OSError as error:  # A full or read-only disk must not stop a result that could be delivered.
            if not self._has_warned:
                log.warning("Results are sent without a copy on disk (%s); set SUREFOOT_OUTBOX to a folder.", error)
            self._has_warned = True
            return None

    def _deliver_kept(
        self, letter: Letter, report: Report, request: _Request | None, patience: float | None
    ) -> pb.Trial:
        with suppress(Unavailable):
            return self._deliver(report, request, patience=0, deadline=_PROMPT_SECONDS)
        letter.sync()
        log.warning("The report of trial %d is delayed; it is safe in %s.", report.trial_id, letter.path)
        return self._deliver(report, request, patience)

    def _deliver(
        self, report: Report, request: _Request | None, patience: float | None = None, deadline: float = 0
    ) -> pb.Trial:
        if request is None:
            study = self._find_study(report, patience, deadline)
            request = _request(report, study.id, Definition.decode(study.definition))
        trial: pb.Trial = self._connection.call(*request, patience=patience, deadline=deadline)
        return trial

    def _find_study(self, report: Report, patience: float | None = None, deadline: float = 0) -> pb.Study:
        key = pb.GetStudyRequest(study_id=report.study_id) if report.study_id else pb.GetStudyRequest(name=report.study)
        study: pb.Study = self._connection.call("GetStudy", key, patience=patience, deadline=deadline)
        return study

    def _send_late(self, letter: Letter) -> bool:
        try:
            report = letter.read()
        except InvalidArgument as error:
            letter.set_aside(str(error))
            log.warning("A waiting report is damaged; it is kept in %s.", letter.path)
            return False
        what = f"The delayed report of trial {report.trial_id} of {report.study!r}"
        study = None
        try:
            study = self._find_study(report)
            self._deliver(report, _request(report, study.id, Definition.decode(study.definition)))
        except (Unavailable, AccessDenied):
            raise
        except Error as error:
            if isinstance(error, NotFound) and study is None and report.study_id:
                # Another server may have had this address, and may have it again.
                self._passed_over.add(letter.path)
                log.warning("%s is for a study that this server does not have; it waits in %s.", what, letter.path)
            else:
                letter.set_aside(str(error))
                log.warning("%s was refused: %s. It is kept in %s.", what, error, letter.path)
            return False
        letter.discard()
        log.warning("%s has now arrived.", what)
        return True


_Request = tuple[str, Message]


def _request(report: Report, study_id: str, definition: Definition) -> _Request:
    trial: dict[str, Any] = {"study_id": study_id, "trial_id": report.trial_id, "trial_key": report.trial_key}
    if report.result is None:
        return "AbandonTrial", pb.AbandonTrialRequest(**trial, reason=report.abandon_reason)
    params = _with_typed_options(report.result.params, definition.parameters, report)
    context = _with_typed_options(report.result.context, definition.context, report)
    result = replace(report.result, params=params, context=context).encode(definition)
    return "ReportResult", pb.ReportResultRequest(**trial, result=result)


def _with_typed_options(values: Any, parameters: Mapping[str, Parameter], report: Report) -> Any:
    options = {
        name: text
        for name, text in report.typed.items()
        if isinstance(choice := parameters.get(name), Choice) and text in choice.options
    }
    return {name: options.get(name, value) for name, value in values.items()} if options and values else values
