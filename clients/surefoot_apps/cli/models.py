"""Commands that ask the model."""

from typing import Annotated

import typer

import surefoot
from surefoot_apps.cli import options
from surefoot_apps.cli.options import Address, Credentials, Json, Name, connect
from surefoot_apps.cli.output import brief, estimate, print_json, print_settings, print_table, say, when
from surefoot_apps.files.values import counted

_BAR_CHARACTERS = 30


def best(
    name: Name,
    context: options.Context = None,
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Recommend settings, from among those that were really tried."""
    study = connect(address, credentials).study(name)
    found = study.best(context=options.read_context(context, study))
    if as_json:
        print_json(found)
    else:
        print_best(found, study.definition)


def print_best(found: surefoot.Best, definition: surefoot.Definition) -> None:
    falls = f", {found.infeasible_runs} infeasible" if found.infeasible_runs else ""
    say(f"Recommended: trial {found.trial_id} ({counted(found.runs, 'run')}{falls})")
    print_settings(found.params, definition)
    say()
    reading = found.highest_reading
    rows = _prediction_rows(found, definition)
    rows.append(("best single reading", f"{brief(reading.value)} in trial {reading.id}"))
    if found.untried_optimum:
        settings = " ".join(f"{key}={brief(value)}" for key, value in found.untried_optimum.params.items())
        rows.append(("untried optimum", f"{brief(found.untried_optimum.mean)} at {settings}"))
    rows.append(("gain expected from one more trial", brief(found.expected_gain)))
    print_table(None, rows)


def _prediction_rows(prediction: surefoot.Prediction, definition: surefoot.Definition) -> list[tuple[str, str]]:
    rows = [(definition.objective, estimate(prediction, definition.unit))]
    rows += [(metric, estimate(value)) for metric, value in prediction.metrics.items()]
    rows.append(("chance of being feasible", f"{prediction.p_feasible:.0%}"))
    if definition.limits:
        rows.append(("chance of meeting the limits", f"{prediction.p_within_limits:.0%}"))
    return rows


def predict(
    name: Name,
    settings: options.Settings,
    context: options.Context = None,
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Predict the outcome of some settings."""
    study = connect(address, credentials).study(name)
    params = {**study.definition.fixed, **options.read_settings(settings, study.definition.parameters)}
    [prediction] = study.predict([params], context=options.read_context(context, study))
    if as_json:
        print_json(prediction)
    else:
        print_table(None, _prediction_rows(prediction, study.definition))


def relevance(name: Name, as_json: Json = False, address: Address = None, credentials: Credentials = None) -> None:
    """Show how much each parameter matters."""
    shares = connect(address, credentials).study(name).relevance()
    if as_json:
        print_json(shares)
    else:
        rows = [(key, f"{share:4.0%}", "#" * round(share * _BAR_CHARACTERS)) for key, share in shares.items()]
        print_table(("parameter", "share", ""), rows)


def diagnostics(
    name: Name,
    refit: Annotated[bool, typer.Option("--refit", help="First fit the models to every result so far.")] = False,
    as_json: Json = False,
    address: Address = None,
    credentials: Credentials = None,
) -> None:
    """Describe the model, and how well it predicts results that it has not seen."""
    study = connect(address, credentials).study(name)
    found = study.refit() if refit else study.diagnostics()
    if as_json:
        print_json(found)
        return
    coverage = f"{found.coverage:.0%} of {counted(len(found.left_out), 'result')} (near 90% is well calibrated)"
    rows = {
        "regression": found.regression,
        "classifier": found.classifier,
        "noise of one reading": f"{brief(found.noise)} {study.definition.unit}",
        "log evidence": brief(found.log_evidence),
        "within their 90% bounds": coverage if found.left_out else "",
        "fitted": f"{when(found.fit_time)} on {found.fitted_on}, from {counted(found.fitted_runs, 'run')}",
        "wild readings in trials": ", ".join(map(str, found.outlier_trial_ids)),
        "change noticed at trial": brief(found.changed_at_trial_id),
        "gradual change": "noticed" if found.changes_gradually else "",
        **{f"agreement with {source}": f"{share:.0%}" for source, share in found.source_agreement.items()},
    }
    print_table(None, [row for row in rows.items() if row[1]])
