"""Arguments that several commands share, and the reading of values typed on a command line."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import surefoot
from surefoot.results import OBJECTIVE
from surefoot_apps.files.names import find_name
from surefoot_apps.files.values import guess_value, read_number, read_value

# Someone is waiting at the prompt, so this rides out only a quick restart.
_WAIT_SECONDS = 3.0
_SERVER = "Server"

Name = Annotated[str, typer.Argument(metavar="NAME", help="The study.")]
TrialId = Annotated[int, typer.Argument(metavar="TRIAL", help="The trial's number.", min=1, max=2**63 - 1)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Address = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        help="Default: SUREFOOT_ADDRESS, else the one in the credentials, else localhost:7741.",
        rich_help_panel=_SERVER,
    ),
]
Credentials = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="From `surefoot token create`. Default: SUREFOOT_CREDENTIALS.", rich_help_panel=_SERVER
    ),
]


def repeatable(flag: str, metavar: str, help: str, panel: str | None = None) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{help} May be repeated.", rich_help_panel=panel)


Context = Annotated[list[str] | None, repeatable("--context", "NAME=VALUE", "A value of the study's context.")]
Params = Annotated[list[str] | None, repeatable("--param", "NAME=VALUE", "A setting as it really ran.")]
Metrics = Annotated[list[str] | None, repeatable("--metric", "NAME=VALUE", "A named measurement.")]
Settings = Annotated[list[str], typer.Argument(metavar="NAME=VALUE...", help="A value for each parameter.")]
Values = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[VALUE]...",
        help="The objective, or a JSON object of metrics. Several are repeated runs; write a fall among them as "
        "`infeasible=REASON`.",
    ),
]
Infeasible = Annotated[
    str | None, typer.Option(metavar="REASON", help="The settings were at fault: the search learns to keep away.")
]
Stderr = Annotated[float | None, typer.Option(metavar="NUMBER", help="The standard error of the objective, if known.")]
Notes = Annotated[str, typer.Option(metavar="TEXT", help="Kept with the trial.", show_default=False)]
Lease = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="The trial is abandoned if nothing is heard for this long.")
]


def connect(address: str | None, credentials: Path | None) -> surefoot.Client:
    return surefoot.connect(address, credentials=credentials, timeout=_WAIT_SECONDS)


def pairs(texts: Iterable[str] | None) -> list[tuple[str, str]]:
    parts = [text.partition("=") for text in texts or ()]
    for name, equals, _ in parts:
        if not equals or not name:
            raise surefoot.InvalidArgument(f"{name + equals!r} is not of the form NAME=VALUE, such as period=0.5")
    return [(name.strip(), value) for name, _, value in parts]


def read_settings(
    texts: Iterable[str] | None, parameters: Mapping[str, surefoot.Parameter] | None, kind: str = "parameter"
) -> dict[str, Any]:
    """Reads NAME=VALUE by the parameters' kinds or, with the server out of reach, by the look of each value."""
    if parameters is None:
        return _once_each((name, guess_value(text)) for name, text in pairs(texts))
    typed = _once_each((find_name(name, parameters, kind), text) for name, text in pairs(texts))
    return {name: read_value(name, text, parameters[name]) for name, text in typed.items()}


def read_context(texts: Iterable[str] | None, study: surefoot.Study) -> dict[str, Any] | None:
    return read_settings(texts, study.definition.context, "context") or None


def read_runs(
    values: list[str] | None, metrics: list[str] | None, infeasible: str | None, stderr: float | None
) -> list[surefoot.Run]:
    """The runs that `tell` and `correct` are given."""
    given = [(name, read_number(f"--metric {name}", text)) for name, text in pairs(metrics)]
    runs = [_read_run(text, stderr) for text in values or ()]
    if runs and infeasible is not None:
        raise surefoot.InvalidArgument(
            "give a VALUE or --infeasible, not both; among repeated runs, write a fall as infeasible=REASON"
        )
    if len(runs) > 1 and given:
        raise surefoot.InvalidArgument("--metric describes one run; give repeated runs as JSON objects of metrics")
    if len(runs) > 1 or not (given or infeasible is not None):
        return runs
    run = runs[0] if runs else surefoot.Run(stderr=_stderr(stderr), infeasible=infeasible)
    return [surefoot.Run(_once_each([*given, *run.metrics.items()]), run.stderr, run.infeasible)]


def _once_each(named: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    values = {}
    for name, value in named:
        if name in values:
            raise surefoot.InvalidArgument(f"{name} is given twice; give it once")
        values[name] = value
    return values


def _read_run(text: str, stderr: float | None) -> surefoot.Run:
    word, _, reason = text.partition("=")
    if word == "infeasible":
        return surefoot.Run(infeasible=reason)
    if text.startswith("--"):
        raise surefoot.InvalidArgument(f"there is no option {text}; see --help")
    if not text.lstrip().startswith("{"):
        return surefoot.Run({OBJECTIVE: read_number("VALUE", text)}, _stderr(stderr))
    try:
        return surefoot.Run(json.loads(text), _stderr(stderr))
    except ValueError as error:
        raise surefoot.InvalidArgument(f"VALUE {text!r} is not a JSON object of metrics: {error}") from None


def _stderr(stderr: float | None) -> dict[str, float]:
    return {} if stderr is None else {OBJECTIVE: stderr}
