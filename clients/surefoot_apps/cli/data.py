"""Commands that move results in and out."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import surefoot
from surefoot_apps.cli import options
from surefoot_apps.cli.options import Address, Credentials, Json, Name, connect, repeatable
from surefoot_apps.cli.output import confirm_done, printable, progress_bar, say, tell_user
from surefoot_apps.files.batches import read_ahead
from surefoot_apps.files.values import counted

_COLUMNS, _READING, _DRAFTING = "Columns", "Reading the file", "Drafting a study"
_ANSWERS = {"failed": "infeasible", "worked": "feasible", "neither": "ignore"}

Several = list[str] | None


class Missing(StrEnum):
    infeasible = "infeasible"
    skip = "skip"


class Format(StrEnum):
    csv = "csv"
    jsonl = "jsonl"


def _option(panel: str, metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


def import_(
    name: Name,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV or JSON Lines.")],
    mapped: Annotated[
        Several, repeatable("--map", "COLUMN=NAME", "The parameter, context or metric that a column holds.", _COLUMNS)
    ] = None,
    constants: Annotated[
        Several, repeatable("--set", "NAME=VALUE", "A parameter or context that has no column.", _COLUMNS)
    ] = None,
    infeasible: Annotated[
        Several, repeatable("--infeasible", "COLUMN[=VALUE]", "True, or VALUE, where the run failed.", _COLUMNS)
    ] = None,
    feasible: Annotated[
        Several, repeatable("--feasible", "COLUMN[=VALUE]", "True, or VALUE, where the run worked.", _COLUMNS)
    ] = None,
    metric: Annotated[Several, repeatable("--metric", "COLUMN", "Keep it as a metric.", _COLUMNS)] = None,
    notes: Annotated[Several, repeatable("--notes", "COLUMN", "Keep it as notes.", _COLUMNS)] = None,
    time: Annotated[Several, repeatable("--time", "COLUMN", "When measured: a date, then a clock.", _COLUMNS)] = None,
    ignore: Annotated[Several, repeatable("--ignore", "COLUMN", "Leave it out.", _COLUMNS)] = None,
    missing: Annotated[
        Missing | None, _option(_READING, "infeasible|skip", "What a row without the objective is.")
    ] = None,
    time_format: Annotated[str | None, _option(_READING, "FORMAT", "Such as `'%d/%m/%Y %H:%M'`.")] = None,
    timezone: Annotated[str | None, _option(_READING, "ZONE", "Of times that name none. Default: local.")] = None,
    decimal: Annotated[
        str | None, _option(_READING, ".|,", "The decimal mark, if the file leaves it in doubt.")
    ] = None,
    encoding: Annotated[str | None, _option(_READING, "NAME", "Default: UTF-8.")] = None,
    source: Annotated[str, _option(_READING, "LABEL", "Tells these rows from identical ones in other logs.")] = "",
    draft: Annotated[
        bool,
        typer.Option("--draft", help="Import nothing; print a study file for this log.", rich_help_panel=_DRAFTING),
    ] = False,
    maximize: Annotated[str | None, _option(_DRAFTING, "COLUMN", "The objective of the draft.")] = None,
    minimize: Annotated[str | None, _option(_DRAFTING, "COLUMN", "The objective of the draft.")] = None,
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Add a log of earlier runs: all of it, or nothing. Importing it again adds only new rows.

    Columns are matched to parameters and metrics by name. Other columns of numbers are kept as metrics.
    """
    from surefoot_apps.files.columns import Choices
    from surefoot_apps.files.draft import draft_study
    from surefoot_apps.files.importing import naming, read_log, send_log

    if decimal not in (None, ".", ","):
        raise surefoot.InvalidArgument(f"--decimal is {decimal!r}; give . or ,")
    if (maximize and minimize) or ((maximize or minimize) and not draft):
        raise surefoot.InvalidArgument("give at most one of --maximize and --minimize, and only with --draft")
    choices = Choices(
        map=options.pairs(mapped),
        infeasible=infeasible or (),
        feasible=feasible or (),
        metric=metric or (),
        notes=notes or (),
        time=time or (),
        ignore=ignore or (),
        missing=missing,
        time_format=time_format,
        timezone=timezone,
        decimal=decimal,
        encoding=encoding,
        source=source,
        ask=_ask_about if sys.stdin.isatty() and sys.stderr.isatty() else None,
    )
    if draft:
        with naming(file):
            say(draft_study(file, name, choices, maximize, minimize).rstrip("\n"))
        return
    study = _find_study(name, address, credentials)
    choices.constants = options.read_settings(constants, {**study.definition.parameters, **study.definition.context})
    with naming(file):
        log = read_log(file, study, choices)
        with progress_bar() as bar:
            task = bar.add_task("importing", total=log.size)
            outcome = send_log(log, study, lambda done: bar.update(task, completed=done))
    for remark in log.remarks:
        tell_user(remark)
    known = f"; skipped {outcome.skipped:,} that it already had (see --source)" if outcome.skipped else ""
    confirm_done(as_json, outcome, f"Added {counted(outcome.added, 'trial')} to {name!r}{known}.")


def _find_study(name: str, address: str | None, credentials: Path | None) -> surefoot.Study:
    try:
        return connect(address, credentials).study(name)
    except surefoot.NotFound as error:
        raise surefoot.NotFound(f"{error}. With --draft, this command writes a study file for the log") from None


def _ask_about(column: str) -> str:
    question = printable(f"The column {column!r} may mark falls. Where it is true, the run ({'/'.join(_ANSWERS)})")
    while (answer := typer.prompt(question, err=True).strip().lower()) not in _ANSWERS:
        tell_user(f"Type one of: {', '.join(_ANSWERS)}.")
    return _ANSWERS[answer]


def export(
    name: Name,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: standard output.", dir_okay=False)
    ] = None,
    form: Annotated[Format | None, typer.Option("--format", help="Default: by the file's ending, else csv.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format jsonl.")] = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Write all of a study's trials as CSV or JSON Lines, which import again with nothing lost."""
    from surefoot_apps.files.exporting import csv_chunks, jsonl_chunks

    study = connect(address, credentials).study(name)
    named_json = output is not None and output.suffix.lower() in (".jsonl", ".ndjson", ".json")
    is_jsonl = form is Format.jsonl or (form is None and (as_json or named_json))
    trials = _all_trials(study, with_bar=output is not None or not sys.stdout.isatty())
    chunks = (chunk.encode() for chunk in (jsonl_chunks(trials) if is_jsonl else csv_chunks(study, trials)))
    if output is None:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
    else:
        _write_whole(output, chunks)


def _all_trials(study: surefoot.Study, with_bar: bool) -> Iterator[surefoot.Trial]:
    bar = progress_bar()
    bar.disable = bar.disable or not with_bar
    with bar:
        trials = read_ahead(trial for page in study.pages() for trial in page.trials)
        yield from bar.track(trials, total=sum(vars(study.counts).values()), description="exporting")


def _write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    """An export that fails leaves an earlier one in place."""
    is_device = path.exists() and not path.is_file()
    draft = path if is_device else path.resolve().with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            if path.is_file():
                _check_replaceable(path)
                shutil.copymode(path, draft)
            file.writelines(chunks)
        if not is_device:
            draft.replace(path.resolve())
    except OSError as error:
        raise surefoot.Error(f"cannot write {path}: {error.strerror}") from None
    finally:
        if not is_device:
            draft.unlink(missing_ok=True)


def _check_replaceable(path: Path) -> None:
    """A slip in the name must not destroy a log, or the server's database."""
    from surefoot_apps.files.exporting import begins_export

    with path.open("rb") as file:
        line = file.readline(1 << 20)
    if line and not begins_export(line):
        raise surefoot.InvalidArgument(f"{path} exists, and is not an earlier export; choose another name or delete it")
