"""The calls that steer a live study: editing its definition, and queueing settings."""

from dataclasses import dataclass

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store import Store, queue, receipts, studies
from surefoot_service.store.studies import StudyRow
from surefoot_service.studies.blueprint import Blueprint, blueprint_of
from surefoot_service.studies.change import Change, changing, reading
from surefoot_service.studies.checks import MAX_QUEUED, check_count, check_label
from surefoot_service.studies.columns import option_key, option_value, range_of
from surefoot_service.studies.definitions import check_definition, check_parameter
from surefoot_service.studies.errors import Invalid, hint, shown
from surefoot_service.studies.owners import Owners

_KINDS = {"real": "a float", "integer": "an integer", "choice": "a choice"}


@dataclass(frozen=True)
class Edits:
    store: Store
    owners: Owners

    def edit(self, request: pb.EditStudyRequest) -> pb.Study:
        check_label("request_id", request.request_id)
        while True:
            with reading(self.store, request.study_id) as (db, study):
                if receipts.find(db, study.id, "edit", request.request_id) is not None:
                    return study.message()
            # Whether constraints can be met may take a solver to tell, so it is found out before the study is locked.
            old = blueprint_of(study.definition)
            new = check_definition(_edited(old, request))
            _check_limited_metrics(study, old, new)
            with changing(self.store, study.id) as change:
                is_repeat = receipts.find(change.db, study.id, "edit", request.request_id) is not None
                if is_repeat or change.study.definition != study.definition:
                    continue
                if new.definition != old.definition:
                    _redefine(change, new)
                receipts.keep(change.db, study.id, "edit", request.request_id)
            self.owners.request_fit(study.id)
            return change.study.message()

    def queue(self, request: pb.QueueSettingsRequest) -> pb.Study:
        check_label("request_id", request.request_id)
        with changing(self.store, request.study_id) as change:
            study, blueprint = change.study, change.blueprint
            if receipts.find(change.db, study.id, "queue", request.request_id) is None:
                settings = blueprint.params.settings(blueprint.suggestible("params", request.params))
                study.summary.queued += 1
                check_count("params", study.summary.queued, MAX_QUEUED, "queued settings")
                queue.push(change.db, study.id, change.revise(), settings)
                receipts.keep(change.db, study.id, "queue", request.request_id)
            return study.message()


def _edited(old: Blueprint, request: pb.EditStudyRequest) -> pb.Definition:
    definition = pb.Definition()
    definition.CopyFrom(old.definition)
    editable = {parameter.name: parameter for parameter in (*definition.parameters, *definition.context)}
    for parameter in request.parameters:
        if parameter.name not in editable:
            raise Invalid(
                f"parameters: the study has no {shown(parameter.name)}, and an edit cannot add one; "
                f"{hint(parameter.name, editable)}"
            )
        check_parameter("parameters", parameter)
        _replace(editable[parameter.name], parameter)
    for name in request.free:
        if name not in old.params.names:
            raise Invalid(f"free: {shown(name)} is not a parameter of this study; {hint(name, old.params.names)}")
        if name in request.fix.numbers or name in request.fix.choices:
            raise Invalid(f"{shown(name)} is in both fix and free; keep one")
        _free(definition, old, name)
    if request.fix.ByteSize():
        definition.fixed.MergeFrom(request.fix)
    if request.HasField("budget"):
        definition.budget = request.budget
    if request.HasField("constraints"):
        definition.constraints[:] = request.constraints.expressions
    if request.HasField("limits"):
        definition.limits[:] = request.limits.expressions
    return definition


def _free(definition: pb.Definition, old: Blueprint, name: str) -> None:
    if name not in definition.fixed.numbers and name not in definition.fixed.choices:
        return
    if old.problem.start is not None:  # The start may have left this parameter out, as it was fixed.
        old.params.write(old.problem.start, definition.start)
    definition.fixed.numbers.pop(name, None)
    if name in definition.fixed.choices:
        del definition.fixed.choices[name]


def _replace(parameter: pb.Parameter, new: pb.Parameter) -> None:
    field, kind = f"parameters.{new.name}", parameter.WhichOneof("kind")
    if new.WhichOneof("kind") != kind:
        raise Invalid(f"{field} is {_KINDS[kind or '']}, and an edit cannot change its kind; start a new study")
    if kind != "choice":
        old_span, span = range_of(parameter), range_of(new)
        if old_span.periodic and span.periodic and span.high - span.low < (1 - 1e-9) * (old_span.high - old_span.low):
            raise Invalid(
                f"{field} is periodic, so a narrower range would shorten its period, and misplace the results so far; "
                "to search a part of the circle, drop periodic"
            )
        parameter.CopyFrom(new)
        return
    # Stored trials know an option by its place, so new options go after the old ones.
    offered = {option_key(option): option for option in new.choice.options}
    for option in parameter.choice.options:
        if offered.pop(option_key(option), None) is None:
            raise Invalid(
                f"{field} lacks its option {shown(option_value(option))}; "
                "keep every old option, and fix the parameter to search only one"
            )
    parameter.choice.options.extend(offered.values())
    parameter.unit = new.unit


def _check_limited_metrics(study: StudyRow, old: Blueprint, new: Blueprint) -> None:
    known = study.summary.metrics
    for name in new.limits:
        if study.summary.counts.completed and name not in known and name not in old.limits:
            raise Invalid(
                f"limits: no result has held the metric {shown(name)}; report it once first, or {hint(name, known)}"
            )


def _redefine(change: Change, new: Blueprint) -> None:
    study = change.study
    only_budget = pb.Definition()
    only_budget.CopyFrom(change.blueprint.definition)
    if new.definition.HasField("budget"):
        only_budget.budget = new.definition.budget
    change.revise()
    if new.definition != only_budget:
        change.invalidate_models()
    studies.redefine(change.db, study, new.definition.SerializeToString())
    queued = queue.first(change.db, study.id, MAX_QUEUED, up_to=study.summary.revision)
    outside = [revision for revision, settings in queued.items() if not _is_suggestible(new, settings)]
    study.summary.queued -= queue.remove(change.db, study.id, outside)


def _is_suggestible(blueprint: Blueprint, settings: pb.Settings) -> bool:
    try:
        blueprint.suggestible("params", settings)
    except Invalid:
        return False
    return True
