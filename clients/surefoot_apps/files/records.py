"""Studies and trials as plain JSON: what `--json` prints, and what a line of a JSON Lines export holds."""

from collections.abc import Mapping
from typing import Any

import surefoot
from surefoot import _checks as check
from surefoot.space import decode_settings, encode_settings
from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_apps.files.study_file import definition_record

Record = dict[str, Any]


def study_record(study: surefoot.Study) -> Record:
    return {
        "id": study.id,
        "name": study.name,
        "state": study.state,
        "revision": study.revision,
        "created": study.message.create_time,
        "changed": study.message.update_time,
        "counts": vars(study.counts),
        "queued": study.queued,
        "metrics": study.metrics,
        "definition": definition_record(study.definition),
    }


def trial_record(trial: surefoot.Trial) -> Record:
    message, definition = trial.message, trial.study.definition
    return {
        "id": message.id,
        "state": trial.state,
        "value": trial.value,
        "metrics": trial.metrics,
        **_result_record(message.result, definition),
        "suggested": trial.suggested if message.HasField("suggested") else None,
        "worker": message.worker,
        "created": message.create_time,
        "abandon_reason": message.abandon_reason,
        "excluded": message.excluded,
        "corrections": correction_records(message, definition),
        "key": message.key,
    }


def correction_records(trial: pb.Trial, definition: surefoot.Definition) -> list[Record]:
    return [
        {
            **_result_record(old.result, definition),
            "excluded": old.excluded,
            "reason": old.reason,
            "corrected": old.correct_time,
        }
        for old in trial.corrections
    ]


def _result_record(result: pb.Result, definition: surefoot.Definition) -> Record:
    return {
        "params": decode_settings(result.params, definition.parameters),
        "context": decode_settings(result.context, definition.context) if definition.context else {},
        "runs": [
            {
                "metrics": dict(sorted(run.metrics.items())),
                "stderr": dict(sorted(run.stderr.items())),
                "infeasible": run.infeasible if run.HasField("infeasible") else None,
            }
            for run in result.runs
        ],
        "time": result.measure_time if result.HasField("measure_time") else None,
        "notes": result.notes,
    }


def read_trial_record(record: Mapping[str, Any], definition: surefoot.Definition) -> pb.Trial:
    """Undoes `trial_record`, but for what the server works out itself."""
    trial = pb.Trial(
        worker=check.text("worker", record.get("worker", "")),
        create_time=check.number("created", record.get("created", 0.0)),
        abandon_reason=check.text("abandon_reason", record.get("abandon_reason", "")),
        excluded=check.flag("excluded", record.get("excluded", False)),
        key=check.text("key", record.get("key")),
    )
    _read_result(record, definition, trial.result)
    if record.get("state") == "abandoned":
        trial.state = pb.Trial.ABANDONED
    read_history(record, definition, trial)
    return trial


def read_history(record: Mapping[str, Any], definition: surefoot.Definition, trial: pb.Trial) -> None:
    """Fills in what was suggested, and the corrections."""
    if record.get("suggested"):
        trial.suggested.CopyFrom(encode_settings("suggested", record["suggested"], definition.parameters))
    for old in check.sequence("corrections", record["corrections"]) if record.get("corrections") else ():
        correction = trial.corrections.add(
            excluded=check.flag("excluded", check.named("corrections", old).get("excluded", False)),
            reason=check.text("reason", old.get("reason", "")),
            correct_time=check.number("corrected", old.get("corrected", 0.0)),
        )
        _read_result(old, definition, correction.result)


def _read_result(record: Mapping[str, Any], definition: surefoot.Definition, result: pb.Result) -> None:
    result.params.CopyFrom(encode_settings("params", record.get("params"), definition.parameters))
    if record.get("context"):
        result.context.CopyFrom(encode_settings("context", record["context"], definition.context))
    if record.get("time") is not None:
        result.measure_time = check.number("time", record["time"])
    result.notes = check.text("notes", record.get("notes", ""))
    for run in check.sequence("runs", record.get("runs")):
        reason = check.named("runs", run).get("infeasible")
        result.runs.add(
            metrics=check.numbers("metrics", run.get("metrics", {})),
            stderr=check.numbers("stderr", run["stderr"]) if run.get("stderr") else None,
            infeasible=None if reason is None else check.text("infeasible", reason),
        )
