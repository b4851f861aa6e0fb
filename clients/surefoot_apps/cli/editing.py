"""Commands that change a live study or its results."""

import math
import re
from dataclasses import replace
from typing import Annotated

import typer

import surefoot
from surefoot.space import Value
from surefoot_apps.cli import options
from surefoot_apps.cli.options import Address, Credentials, Json, Name, TrialId, connect, repeatable
from surefoot_apps.cli.output import confirm_done
from surefoot_apps.cli.trials import describe
from surefoot_apps.files.names import find_name
from surefoot_apps.files.values import guess_value, read_number

Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why; kept with the old record.", show_default=False)]


def edit(
    name: Name,
    bounds: Annotated[list[str] | None, repeatable("--range", "NAME=LOW:HIGH", "New bounds.")] = None,
    add_choice: Annotated[list[str] | None, repeatable("--add-choice", "NAME=OPTION", "One more option.")] = None,
    fix: Annotated[list[str] | None, repeatable("--fix", "NAME=VALUE", "Hold a parameter at a value.")] = None,
    free: Annotated[list[str] | None, repeatable("--free", "NAME", "Search a fixed parameter again.")] = None,
    budget: Annotated[int | None, typer.Option(help="The new number of trials in all.")] = None,
    constraint: Annotated[list[str] | None, repeatable("--constraint", "TEXT", "Add one: `'a + b <= 1'`.")] = None,
    clear_constraints: Annotated[bool, typer.Option("--clear-constraints", help="Drop the old constraints.")] = False,
    limit: Annotated[list[str] | None, repeatable("--limit", "TEXT", "Add one: `'power <= 20'`.")] = None,
    clear_limits: Annotated[bool, typer.Option("--clear-limits", help="Drop the old limits.")] = False,
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Change a study's definition. Its history is kept and used."""
    if budget is None and not any((bounds, add_choice, fix, free, constraint, clear_constraints, limit, clear_limits)):
        raise surefoot.InvalidArgument("nothing to change; see `surefoot edit --help`")
    study = connect(address, credentials).study(name)
    old = study.definition
    declared = {**old.parameters, **old.context}
    changed: dict[str, surefoot.Parameter] = {}
    for texts, change in ((bounds, _with_bounds), (add_choice, _with_option)):
        for key, text in options.pairs(texts):
            key = find_name(key, declared, "parameter")
            declared[key] = changed[key] = change(key, declared[key], text)
    study.edit(
        parameters=changed,
        fix=options.read_settings(fix, {key: declared[key] for key in old.parameters}),
        free=[find_name(key, old.parameters, "parameter") for key in free or ()],
        budget=budget,
        constraints=_extended(list(old.constraints), constraint, clear_constraints),
        limits=_extended(list(old.limits), limit, clear_limits),
    )
    confirm_done(as_json, study, f"Changed {name!r}.")


def _with_bounds(name: str, parameter: surefoot.Parameter, text: str) -> surefoot.Parameter:
    if isinstance(parameter, surefoot.Choice):
        raise surefoot.InvalidArgument(f"{name} is a choice, and has no range; use --add-choice or --fix")
    low, colon, high = text.partition(":")
    if not colon:
        raise surefoot.InvalidArgument(f"--range {name}={text} has no colon; write it as {name}=LOW:HIGH")
    ends = {end: read_number(f"{name}.{end}", given) for end, given in (("low", low), ("high", high)) if given}
    old, new = parameter, type(parameter)(**{**vars(parameter), **ends})
    if old.step and abs(off := math.remainder(new.low - old.low, old.step)) > 1e-6 * old.step:
        raise surefoot.InvalidArgument(
            f"{name} goes in steps of {old.step:g} from {old.low:g}, and {new.low:g} lies between them; "
            f"the nearest is {new.low - off:.12g}"
        )
    # The period is the robot's and does not change, so a range of another width has two ends.
    return replace(new, periodic=old.periodic and math.isclose(new.high - new.low, old.high - old.low))


def _with_option(name: str, parameter: surefoot.Parameter, text: str) -> surefoot.Parameter:
    if not isinstance(parameter, surefoot.Choice):
        raise surefoot.InvalidArgument(f"{name} is not a choice; use --range {name}=LOW:HIGH")
    option: Value = text
    if not all(isinstance(each, str) for each in parameter.options):
        # Options cannot be removed, so a decimal comma is refused rather than kept as text.
        option = read_number(name, text) if re.fullmatch(r"-?\d+,\d+", text) else guess_value(text)
    return parameter if option in parameter.options else replace(parameter, options=[*parameter.options, option])


def _extended(old: list[str], added: list[str] | None, clear: bool) -> list[str] | None:
    return list(dict.fromkeys([*([] if clear else old), *(added or ())])) if added or clear else None


def queue(
    name: Name,
    settings: options.Settings,
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Have some settings tried next, ahead of the search."""
    study = connect(address, credentials).study(name)
    study.queue({**study.definition.fixed, **options.read_settings(settings, study.definition.parameters)})
    confirm_done(as_json, study, f"Queued, at place {study.queued}.")


def correct(
    name: Name,
    trial_id: TrialId,
    values: options.Values = None,
    infeasible: options.Infeasible = None,
    metric: options.Metrics = None,
    stderr: options.Stderr = None,
    param: options.Params = None,
    context: options.Context = None,
    notes: options.Notes = "",
    reason: Reason = "",
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Replace a wrong result. The old one stays in the trial's record."""
    runs = options.read_runs(values, metric, infeasible, stderr)
    study = connect(address, credentials).study(name)
    trial = study.trial(trial_id)
    trial.correct(
        runs or None,
        stderr=None if runs else stderr,
        params=options.read_settings(param, study.definition.parameters),
        context=options.read_context(context, study),
        notes=notes,
        reason=reason,
    )
    confirm_done(as_json, trial, describe(trial))


def exclude(
    name: Name,
    trial_id: TrialId,
    reason: Reason = "",
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Leave a result out of the models, but keep it."""
    trial = connect(address, credentials).study(name).trial(trial_id)
    trial.exclude(reason)
    confirm_done(as_json, trial, describe(trial))


def include(
    name: Name,
    trial_id: TrialId,
    reason: Reason = "",
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Take an excluded result back into the models."""
    trial = connect(address, credentials).study(name).trial(trial_id)
    trial.include(reason)
    confirm_done(as_json, trial, describe(trial))


def pause(name: Name, as_json: Json = False, address: Address = None, credentials: Credentials = None) -> None:
    """Stop handing out trials. Results are still taken."""
    study = connect(address, credentials).study(name)
    study.pause()
    confirm_done(as_json, study, f"Paused {name!r}.")


def resume(name: Name, as_json: Json = False, address: Address = None, credentials: Credentials = None) -> None:
    """Hand out trials again."""
    study = connect(address, credentials).study(name)
    study.resume()
    confirm_done(as_json, study, f"Resumed {name!r}.")
