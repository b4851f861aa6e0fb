"""The command that tunes another command."""

import signal
import time
from contextlib import suppress
from typing import Annotated, Any

import typer

import surefoot
from surefoot_apps.batch.template import Template
from surefoot_apps.cli import options
from surefoot_apps.cli.models import print_best
from surefoot_apps.cli.options import Address, Credentials, Json, Name
from surefoot_apps.cli.output import brief, print_json, printable, progress_bar, say, tell_user
from surefoot_apps.cli.trials import describe
from surefoot_apps.files.values import counted

_LOOK_SPACING = 10  # Asking for the best so far takes at most a tenth of the time.


def run(
    name: Name,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="With `{parameter}` for each value.")],
    jobs: Annotated[int, typer.Option("--jobs", "-j", min=1, max=256, help="How many at a time.")] = 1,
    trials: Annotated[int | None, typer.Option(min=1, help="Stop after this many. Default: the budget.")] = None,
    time_limit: Annotated[
        float | None, typer.Option(min=0.001, metavar="SECONDS", help="For each run of the command.")
    ] = None,
    lease: options.Lease = 120.0,
    context: options.Context = None,
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Tune any command, from one machine or many.

    ```
    surefoot run stereo --jobs 4 -- ./match --window {window} --out {trial_id}.png
    ```

    The command's last line of output is a number, or a JSON object of metrics. Exit code 3 means that the settings are
    infeasible. After any other failure or a time-out it runs once more before the settings are blamed.
    """
    from surefoot_apps.batch.runner import Runner

    study = surefoot.connect(address, credentials=credentials).study(name)
    # The progress bar must never wait for a server that is away, or Ctrl-C would wait with it.
    onlooker = surefoot.Study(surefoot.connect(address, credentials=credentials, timeout=0), study.message)
    template = Template(command, study.definition)
    if template.unused:
        tell_user(f"Warning: the command has no {', '.join('{' + key + '}' for key in template.unused)}.")
    conditions = options.read_context(context, study)
    runner = Runner(study, template, jobs=jobs, trials=trials, time_limit=time_limit, lease=lease, context=conditions)

    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        runner.interrupt(f"interrupted by {signal.Signals(number).name}")

    stops = [
        each for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) != signal.SIG_IGN
    ]
    handlers = {number: signal.signal(number, interrupt) for number in stops}
    try:
        with progress_bar() as bar:
            task = bar.add_task("", total=_trials_left(study, trials))
            next_look = 0.0
            for trial in runner.run():
                if trial.state != "abandoned":
                    bar.advance(task)
                if bar.disable or trial.state != "completed":
                    tell_user(describe(trial))
                if not bar.disable and not received and (now := time.monotonic()) > next_look:
                    bar.update(task, description=_best_so_far(onlooker, conditions))
                    next_look = now + _LOOK_SPACING * (time.monotonic() - now)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if received:
        tell_user("Interrupted. The trials that were running are abandoned.")
        raise typer.Exit(128 + received[0])
    _summarise(study, runner.states(), conditions, as_json)


def _trials_left(study: surefoot.Study, wanted: int | None) -> int | None:
    budget = study.definition.budget
    if budget is None:
        return wanted
    return max(min(budget - study.counts.completed - study.counts.infeasible, wanted or budget), 0)


def _best_so_far(study: surefoot.Study, context: dict[str, Any] | None) -> str:
    with suppress(surefoot.Error):
        best = study.best(context=context)
        return printable(f"best {study.definition.objective} so far: {brief(best.mean)} (trial {best.trial_id})")
    return ""


def _summarise(study: surefoot.Study, states: dict[str, int], context: dict[str, Any] | None, as_json: bool) -> None:
    best = None
    try:
        best = study.best(context=context)
    except surefoot.FailedPrecondition as error:
        tell_user(f"No recommendation: {error}")
    if as_json:
        print_json({**states, "best": best})
        return
    ran = ", ".join(f"{number:,} {state}" for state, number in states.items() if number)
    say(f"Ran {counted(sum(states.values()), 'trial')}: {ran}." if ran else "The study has no trials left to run.")
    if best:
        print_best(best, study.definition)
