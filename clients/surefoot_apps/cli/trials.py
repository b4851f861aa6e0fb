"""Commands for one trial at a time: for a shell script, a job array, or a person with a stopwatch."""

import shlex
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import surefoot
from surefoot.outbox import Report
from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_apps.batch.template import Template
from surefoot_apps.cli import options
from surefoot_apps.cli.options import Address, Credentials, Json, Name, TrialId, connect, repeatable
from surefoot_apps.cli.output import brief, confirm_done, print_json, print_settings, print_table, say, tell_user
from surefoot_apps.files.values import counted

_TABLE_ROWS = 50
_NOTE_CHARACTERS = 60


class Unfinished(StrEnum):
    abandon = "abandon"
    resume = "resume"
    infeasible = "infeasible"


def ask(
    name: Name,
    how_many: Annotated[int | None, typer.Option("--count", min=1, help="Several trials, well apart.")] = None,
    line: Annotated[
        str | None,
        typer.Option("--format", metavar="TEXT", help="Print one line a trial, such as `'{trial_id} {period}'`."),
    ] = None,
    worker: Annotated[str, typer.Option(help="A name for this robot or job.", show_default=False)] = "",
    unfinished: Annotated[
        Unfinished, typer.Option(help="What becomes of a trial that this worker still holds.")
    ] = Unfinished.abandon,
    lease: options.Lease = None,
    context: options.Context = None,
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Get settings to try. Exits with 4 once the study is done."""
    client = connect(address, credentials)
    study = client.study(name)
    template = None if line is None else Template([line], study.definition)
    if client.outbox:
        client.outbox.remember(client.address, study.name, study.id)
    started = study.suggest_many(
        how_many or 1,
        worker=worker,
        lease=lease,
        context=options.read_context(context, study),
        unfinished=unfinished.value,
    )
    if as_json:
        print_json(started if how_many else started[0])
        return
    for trial in started:
        if template:
            say(*template.fill(trial))
        else:
            say(f"Trial {trial.id}")
            print_settings(trial.params, study.definition)
            tell_user(f"Report with: surefoot tell {shlex.quote(name)} {trial.id} VALUE")


def tell(
    name: Name,
    trial_id: TrialId,
    values: options.Values = None,
    infeasible: options.Infeasible = None,
    abandon: Annotated[
        str | None, typer.Option(metavar="REASON", help="The settings were not at fault: nothing is learned.")
    ] = None,
    metric: options.Metrics = None,
    stderr: options.Stderr = None,
    param: options.Params = None,
    context: options.Context = None,
    notes: options.Notes = "",
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Report how a trial went. With the server out of reach, keeps the report for later and exits with 9."""
    runs = options.read_runs(values, metric, infeasible, stderr)
    if bool(runs) == (abandon is not None):
        raise surefoot.InvalidArgument("give one of these: a VALUE or --metric, --infeasible REASON, --abandon REASON")
    if abandon is not None and (param or context or notes):
        raise surefoot.InvalidArgument("an abandoned trial keeps only its reason; drop --param, --context and --notes")
    client = connect(address, credentials)
    study = _study_if_reachable(client, name)
    definition = study.definition if study else None
    result = surefoot.Result(
        options.read_settings(param, definition.parameters if definition else None),
        runs,
        context=options.read_settings(context, definition.context if definition else None, "context"),
        notes=notes,
    )
    study_id = study.id if study else client.outbox.recall(client.address, name) if client.outbox else ""
    typed = {} if study else dict(options.pairs([*(param or ()), *(context or ())]))
    report = Report(client.address, name, study_id, trial_id, result if runs else None, abandon or "", typed)
    message = client.courier.send(report, definition)
    trial = surefoot.Trial(study or client.study(name), message)
    confirm_done(as_json, trial, describe(trial))
    with suppress(surefoot.Error):  # Earlier reports that cannot go now just wait on.
        client.flush()


def _study_if_reachable(client: surefoot.Client, name: str) -> surefoot.Study | None:
    try:
        request = pb.GetStudyRequest(name=name)
        return surefoot.Study(client, client.connection.call("GetStudy", request, patience=0, deadline=2))
    except (surefoot.Unavailable, surefoot.AccessDenied):
        return None


def describe(trial: surefoot.Trial) -> str:
    detail = trial.reason if trial.value is None else f"{trial.study.definition.objective} = {brief(trial.value)}"
    return f"Trial {trial.id} is {trial.state}{' and excluded' * trial.excluded}" + (f": {detail}" if detail else ".")


def renew(
    name: Name,
    trial_id: TrialId,
    lease: options.Lease = None,
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Extend a running trial's lease, from now."""
    trial = connect(address, credentials).study(name).trial(trial_id)
    trial.renew(lease)
    if trial.state != "running":
        raise surefoot.FailedPrecondition(f"trial {trial_id} is {trial.state}, so it has no lease to renew")
    confirm_done(as_json, trial, f"Trial {trial_id} has {brief(trial.message.lease_seconds)} s more.")


def trials(
    name: Name,
    state: Annotated[
        list[str] | None, repeatable("--state", "STATE", "running, completed, infeasible or abandoned.")
    ] = None,
    worker: Annotated[str | None, typer.Option(help="Only this worker's.")] = None,
    where: Annotated[list[str] | None, repeatable("--where", "BOUND", "Such as `'period <= 0.5'`.")] = None,
    order_by: Annotated[str, typer.Option(help="id, value, time, or a parameter, context or metric.")] = "id",
    descending: Annotated[bool, typer.Option("--descending", help="The largest first.")] = False,
    limit: Annotated[int | None, typer.Option(min=0, help=f"Default: {_TABLE_ROWS}, or all with --json.")] = None,
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """List a study's trials."""
    study = connect(address, credentials).study(name)
    limit = _TABLE_ROWS if limit is None and not as_json else limit
    query: dict[str, Any] = {"worker": worker, "where": where or (), "order_by": order_by, "descending": descending}
    pages = list(study.pages(state or (), limit=limit, **query))
    found = [trial for page in pages for trial in page.trials]
    if as_json:
        print_json(found)
        return
    settings = [*study.definition.parameters, *study.definition.context]
    rows = [
        (
            trial.id,
            trial.state + ", excluded" * trial.excluded + ", corrected" * bool(trial.message.corrections),
            *map(trial.metrics.get, study.metrics),
            *map({**trial.params, **trial.context}.get, settings),
            " ".join((trial.reason or trial.notes).split())[:_NOTE_CHARACTERS],
        )
        for trial in found
    ]
    print_table(("trial", "state", *study.metrics, *settings, "notes"), rows)
    if pages[0].total > len(found):
        tell_user(f"{len(found):,} of {counted(pages[0].total, 'trial')}; see --limit and --descending.")


def outbox(
    send: Annotated[bool, typer.Option("--send", help="Send the reports that wait for this server.")] = False,
    retry_refused: Annotated[bool, typer.Option("--retry-refused", help="Send the refused ones again too.")] = False,
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """List the reports kept on this machine that no server has taken."""
    client = connect(address, credentials)
    assert client.outbox is not None
    if retry_refused:
        client.outbox.retry_refused()
    if send or retry_refused:
        client.flush()
    kept = [_kept(path, "waiting") for path in client.outbox.waiting()]
    kept += [_kept(path, "refused") for path in client.outbox.refused()]
    if as_json:
        print_json(kept)
    elif kept:
        print_table(list(kept[0]), [list(each.values()) for each in kept])
    else:
        say(f"Nothing is kept in {client.outbox.folder}.")


def _kept(path: Path, state: str) -> dict[str, Any]:
    try:
        report = Report.from_json(path.read_bytes())
    except (OSError, surefoot.Error):
        report = Report("", "", "", 0, None)
    reason = path.with_suffix(".txt")
    return {
        "state": state,
        "server": report.address,
        "study": report.study,
        "trial": report.trial_id or None,
        "why": reason.read_text(encoding="utf-8").strip() if reason.exists() else "",
        "file": str(path),
    }
