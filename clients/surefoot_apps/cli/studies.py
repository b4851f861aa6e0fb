"""Commands that create, describe and remove studies."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import surefoot
from surefoot_apps.cli.options import Address, Credentials, Json, Name, connect
from surefoot_apps.cli.output import brief, confirm_done, print_json, print_table, say, when
from surefoot_apps.files.study_file import definition_record, read_study_file, write_study_file
from surefoot_apps.files.values import counted, spell

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Deleted = Annotated[str, typer.Argument(metavar="NAME", help="A deleted study's name, or its id.")]


def create(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The study, in TOML.")],
    name: Annotated[str | None, typer.Option(help="Instead of the name in the file.")] = None,
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Create a study from a TOML file. Safe to repeat.

    ```
    name = "trot"
    maximize = "speed"
    budget = 150

    [parameters]
    period = { low = 0.25, high = 0.8, unit = "s" }
    window = { type = "int", low = 1, high = 15, step = 2 }
    pattern = { choices = ["trot", "pace"] }
    ```
    """
    name_in_file, definition = read_study_file(file)
    try:
        study = connect(address, credentials).create_study(name or name_in_file, **vars(definition))
    except surefoot.InvalidArgument as error:
        raise surefoot.InvalidArgument(f"{file}: {error}") from None
    parameters = counted(len(study.definition.parameters), "parameter")
    confirm_done(as_json, study, f"Study {study.name!r} is ready: {parameters}, {_spent(study)} trials done.")


def list_(
    deleted: Annotated[bool, typer.Option("--deleted", help="List the studies that can be restored.")] = False,
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """List the studies."""
    studies = connect(address, credentials).studies(deleted=deleted)
    if as_json:
        print_json(studies)
    elif not studies:
        say("No deleted studies." if deleted else "No studies yet. Make one with `surefoot create study.toml`.")
    else:
        rows = [
            (
                study.name,
                study.id if deleted else study.state,
                _goal(study.definition),
                _spent(study),
                study.counts.infeasible,
                study.counts.running,
                when(study.message.update_time),
            )
            for study in studies
        ]
        print_table(("name", "id" if deleted else "state", "goal", "trials", "infeasible", "running", "changed"), rows)


def show(
    name: Name,
    toml: Annotated[bool, typer.Option("--toml", help="Print the definition as a study file.")] = False,
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Show a study's definition and how far it has come."""
    study = connect(address, credentials).study(name)
    definition = study.definition
    if as_json:
        print_json(study)
        return
    if toml:
        say(write_study_file(study.name, definition).rstrip("\n"))
        return
    counts = [f"{number:,} {state}" for state, number in {**vars(study.counts), "queued": study.queued}.items()]
    facts = [("study", f"{study.name} ({study.state})"), ("goal", _goal(definition))]
    facts += [("trials", f"{_spent(study)}: {', '.join(counts)}"), ("metrics", ", ".join(study.metrics))]
    for keyword, value in definition_record(definition).items():
        if keyword not in ("maximize", "minimize", "unit", "budget", "parameters", "context", "start"):
            facts.append((keyword, _listing(value)))
    print_table(None, facts)
    for title, parameters in (("parameter", definition.parameters), ("context", definition.context)):
        if parameters:
            start = definition.start or {}
            rows = [(key, _range(each), each.unit, start.get(key)) for key, each in parameters.items()]
            say()
            print_table((title, "values", "unit", "start" if start and title == "parameter" else ""), rows)


def delete(
    name: Name, yes: Yes = False, as_json: Json = False, address: Address = None, credentials: Credentials = None
) -> None:
    """Delete a study. It can be restored until it is purged."""
    study = connect(address, credentials).study(name)
    _ask_first(f"Delete study {name!r} and its {_trial_count(study)}?", yes)
    study.delete()
    confirm_done(as_json, study, f"Deleted {name!r}. `surefoot restore` brings it back.")


def restore(name: Deleted, as_json: Json = False, address: Address = None, credentials: Credentials = None) -> None:
    """Bring back a deleted study."""
    study = _find_deleted(connect(address, credentials), name)
    study.restore()
    confirm_done(as_json, study, f"Restored {study.name!r} and its {_trial_count(study)}.")


def purge(
    name: Deleted, yes: Yes = False, as_json: Json = False, address: Address = None, credentials: Credentials = None
) -> None:
    """Erase a deleted study for good."""
    study = _find_deleted(connect(address, credentials), name)
    _ask_first(f"Erase the deleted study {study.name!r} and its {_trial_count(study)} for good?", yes)
    study.purge()
    confirm_done(as_json, study, f"Erased {study.name!r}.")


def _ask_first(question: str, yes: bool) -> None:
    try:
        if not yes and not typer.confirm(question, err=True):
            raise surefoot.Error("nothing was changed")
    except typer.Abort:
        advice = "" if sys.stdin.isatty() else "; in a script, pass --yes"
        raise surefoot.Error(f"no answer, so nothing was changed{advice}") from None


def _find_deleted(client: surefoot.Client, name: str) -> surefoot.Study:
    matches = [study for study in client.studies(deleted=True) if name in (study.name, study.id)]
    if not matches:
        raise surefoot.NotFound(f"there is no deleted study {name!r}; `surefoot list --deleted` shows those there are")
    if len(matches) > 1:
        ids = ", ".join(f"{study.id} ({_trial_count(study)})" for study in matches)
        raise surefoot.InvalidArgument(f"several deleted studies are named {name!r}; give one of their ids: {ids}")
    return matches[0]


def _trial_count(study: surefoot.Study) -> str:
    return counted(sum(vars(study.counts).values()), "trial")


def _spent(study: surefoot.Study) -> str:
    budget = study.definition.budget
    return f"{study.counts.completed + study.counts.infeasible:,}" + ("" if budget is None else f" of {budget:,}")


def _goal(definition: surefoot.Definition) -> str:
    unit = f" ({definition.unit})" if definition.unit else ""
    return f"{'maximize' if definition.maximize else 'minimize'} {definition.objective}{unit}"


def _range(parameter: surefoot.Parameter) -> str:
    if isinstance(parameter, surefoot.Choice):
        return _listing(list(parameter.options))
    traits = {
        f"{spell(parameter.low)} to {spell(parameter.high)}": True,
        "whole numbers": isinstance(parameter, surefoot.Int),
        f"in steps of {brief(parameter.step)}": parameter.step is not None,
        "log scale": parameter.log,
        "periodic": parameter.periodic,
    }
    return ", ".join(trait for trait, holds in traits.items() if holds)


def _listing(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} = {spell(item)}" for name, item in value.items())
    return ", ".join(map(spell, value)) if isinstance(value, list) else spell(value)
