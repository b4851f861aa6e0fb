"""Changes to a trial, made by hand. A refusal reaches the form as plain text."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request

import surefoot
from surefoot_apps.dashboard.access import Visitor
from surefoot_apps.files.values import read_number, read_value, spell

router = APIRouter(prefix="/studies/{study_id}/trials/{trial_id:int}")

_MOST_FIELDS = 20_000


async def _fields(request: Request) -> dict[str, str]:
    form = await request.form(max_files=0, max_fields=_MOST_FIELDS)
    return {name: str(value).replace("\r\n", "\n") for name, value in form.items()}


def _trial(client: Visitor, study_id: str, trial_id: int) -> surefoot.Trial:
    return client.study(id=study_id).trial(trial_id)


Fields = Annotated[dict[str, str], Depends(_fields)]
Trial = Annotated[surefoot.Trial, Depends(_trial)]


@router.post("/report", status_code=204)
def report(trial: Trial, fields: Fields) -> None:
    definition = trial.study.definition
    trial.report(
        [_run(fields, 0, surefoot.Run())],
        params=_settings(fields, "params", definition.parameters),
        context=_settings(fields, "context", definition.context),
        notes=fields.get("notes", ""),
    )


@router.post("/correct", status_code=204)
def correct(trial: Trial, fields: Fields) -> None:
    if fields.get("corrections") != str(len(trial.corrections)):
        raise surefoot.FailedPrecondition("This trial has been corrected since the page showed it; reload the page")
    runs = [_run(fields, index, old) for index, old in enumerate(trial.runs)]
    definition, notes = trial.study.definition, fields.get("notes", "")
    trial.correct(
        None if runs == trial.runs else runs,
        notes="" if notes == trial.notes else notes,
        reason=fields.get("reason", ""),
        params=_changes(_settings(fields, "params", definition.parameters), trial.params),
        context=_changes(_settings(fields, "context", definition.context), trial.context),
    )


@router.post("/abandon", status_code=204)
def abandon(trial: Trial, fields: Fields) -> None:
    trial.abandon(fields.get("reason", ""))


@router.post("/exclude", status_code=204)
def exclude(trial: Trial, fields: Fields) -> None:
    if not trial.excluded:
        trial.exclude(fields.get("reason", ""))


@router.post("/include", status_code=204)
def include(trial: Trial, fields: Fields) -> None:
    if trial.excluded:
        trial.include(fields.get("reason", ""))


def _filled(fields: Mapping[str, str], prefix: str) -> dict[str, str]:
    return {
        name.removeprefix(prefix): text for name, text in fields.items() if name.startswith(prefix) and text.strip()
    }


def _run(fields: Mapping[str, str], index: int, old: surefoot.Run) -> surefoot.Run:
    typed = {name: read_number(name, text) for name, text in _filled(fields, f"metric.{index}.").items()}
    why = fields.get(f"why.{index}", "").strip()
    if old.infeasible and why == re.sub("[\r\n]", "", old.infeasible).strip():  # An input drops line breaks.
        why = old.infeasible
    fell = fields.get(f"outcome.{index}") == "infeasible"
    if why and not fell and why != old.infeasible:
        raise surefoot.InvalidArgument("A cause of a fall is given for a measured run; clear it, or choose “Fell”")
    return surefoot.Run({**old.metrics, **typed}, old.stderr, (why or "fell") if fell else None)


def _settings(fields: Mapping[str, str], kind: str, declared: Mapping[str, surefoot.Parameter]) -> dict[str, Any]:
    typed = _filled(fields, f"{kind}.")
    return {name: read_value(name, typed[name], parameter) for name, parameter in declared.items() if name in typed}


def _changes(typed: Mapping[str, Any], held: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in typed.items() if spell(value) != spell(held[name])}
