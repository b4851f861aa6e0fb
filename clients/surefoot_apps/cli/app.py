"""The list of commands, and how a failure becomes a line and an exit code."""

import io
import sys
from collections.abc import Callable, Sequence

import typer

import surefoot
from surefoot_apps.cli import admin, data, editing, models, running, serving, studies, trials
from surefoot_apps.cli.output import tell_user

# The first that matches counts. Anything else exits with 1, and a wrong command line with 2.
EXIT_CODES: list[tuple[type[surefoot.Error], int]] = [
    (surefoot.InvalidArgument, 2),
    (surefoot.NotFound, 3),
    (surefoot.Exhausted, 4),
    (surefoot.TryLater, 5),
    (surefoot.AlreadyExists, 6),
    (surefoot.FailedPrecondition, 6),
    (surefoot.AccessDenied, 7),
    (surefoot.Undelivered, 9),
    (surefoot.Unavailable, 8),
]

_GROUPS: dict[str, list[Callable[..., None]]] = {
    "Start here": [serving.demo, serving.serve, serving.dashboard],
    "Studies": [studies.create, studies.list_, studies.show, studies.delete, studies.restore, studies.purge],
    "Trials": [running.run, trials.ask, trials.tell, trials.renew, trials.trials, trials.outbox],
    "What the model says": [models.best, models.predict, models.relevance, models.diagnostics],
    "Data": [data.import_, data.export],
    "Editing a live study": [
        editing.edit,
        editing.queue,
        editing.correct,
        editing.exclude,
        editing.include,
        editing.pause,
        editing.resume,
    ],
    "Administration": [admin.backup, admin.node],
}

app = typer.Typer(
    help="Finds the best settings for something slow, noisy or risky to try.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["--help", "-h"]},
)
for group, commands in _GROUPS.items():
    for command in commands:
        takes_negative_numbers = command in (trials.tell, editing.correct)
        app.command(
            command.__name__.rstrip("_"),
            rich_help_panel=group,
            context_settings={"ignore_unknown_options": takes_negative_numbers},
        )(command)
app.add_typer(admin.token, name="token", rich_help_panel="Administration")


def run(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="surefoot")
    except surefoot.Error as error:
        tell_user(f"surefoot: {error}")
        sys.exit(next((code for kind, code in EXIT_CODES if isinstance(error, kind)), 1))
