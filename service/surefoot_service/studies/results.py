"""Checks the runs of a result, and works out what follows from them."""

import math
from collections.abc import Iterable

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.studies import checks
from surefoot_service.studies.blueprint import Blueprint
from surefoot_service.studies.checks import check_count, check_name, check_not_negative, check_number, check_text
from surefoot_service.studies.errors import Invalid, shown

_NOT_A_READING = "if the settings were at fault, report the trial as infeasible instead"
_LAST_TIME = 253_402_214_400  # The last day of the year 9999, which is as far as clients can print.

Names = dict[str, None]
"""Metric names, in the order in which they were met."""


def check_time(field: str, time: float) -> None:
    if not 0 <= time <= _LAST_TIME:
        raise Invalid(f"{field} is {shown(time)}; give seconds since 1970, not milliseconds")


def check_result(result: pb.Result, required: Iterable[str], names: Names) -> None:
    """Checks all but the settings, and adds the result's metrics to `names`. Measured runs must hold `required`."""
    check_time("measure_time", result.measure_time)
    if result.notes:
        check_text("notes", result.notes)
    check_count("runs", len(result.runs), checks.MAX_RUNS, "runs")
    for run in result.runs:
        metrics = run.metrics
        for name in sorted(metrics):
            if name not in names:
                check_name("metrics: a name", name)
                names[name] = None
                check_count(f"metrics.{name}", len(names), checks.MAX_METRICS, "metrics")
            check_number(name, metrics[name], _NOT_A_READING)
        for name in run.stderr:
            if name not in metrics:
                raise Invalid(f"stderr is given for {shown(name)}, which the run does not measure; report that too")
            check_not_negative(f"stderr.{name}", run.stderr[name])
        if run.HasField("infeasible"):
            check_text("infeasible", run.infeasible)
            continue
        for name in required:
            if name not in metrics:
                held = f"has only {', '.join(map(shown, sorted(metrics)[:12]))}" if metrics else "has no metrics"
                raise Invalid(
                    f"a run lacks {shown(name)}, which is the study's objective or has a limit, and {held}; "
                    "report it too, or mark the run infeasible"
                )


def settle(blueprint: Blueprint, trial: pb.Trial) -> None:
    """Sets the state and value of a trial from its runs."""
    values = [run.metrics[blueprint.objective] for run in trial.result.runs if not run.HasField("infeasible")]
    if values:
        trial.state, trial.value = pb.Trial.COMPLETED, math.fsum(values) / len(values)
    else:
        trial.state = pb.Trial.INFEASIBLE
        trial.ClearField("value")


def overlay(result: pb.Result, given: pb.Result) -> None:
    """Writes what `given` holds over `result`, and leaves the rest."""
    if given.runs:
        result.ClearField("runs")
    result.MergeFrom(given)
