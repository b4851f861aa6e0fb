"""The studies that a study learns from, and their results in its own columns."""

from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_engine.search import History
from surefoot_service.store import Store, studies, trials
from surefoot_service.store.studies import StudyRow
from surefoot_service.studies.blueprint import Blueprint, blueprint_of
from surefoot_service.studies.columns import option_key, range_of
from surefoot_service.studies.errors import Invalid, hint, shown
from surefoot_service.studies.ledger import Floats, Ledger


@dataclass(frozen=True)
class Sources:
    stamp: str = ""
    """Changes whenever the histories would."""
    histories: tuple[History, ...] = ()


def resolve(db: Connection, blueprint: Blueprint) -> list[str]:
    """The ids of the studies in `learn_from`. From here on, a later study of the same name is no source."""
    ids = []
    for name in blueprint.definition.learn_from:
        source = studies.named(db, name)
        if source is None:
            raise Invalid(f"learn_from: there is no study named {shown(name)}; {hint(name, studies.names(db))}")
        theirs = blueprint_of(source.definition).params
        if not any(_same_kind(ours, theirs.parameters.get(ours.name)) for ours in blueprint.definition.parameters):
            raise Invalid(
                f"learn_from: the study {shown(name)} has no parameter in common with this one; it has "
                f"{', '.join(map(shown, theirs.names[:12]))}, and names and kinds must match"
            )
        ids.append(source.id)
    return ids


def load(store: Store, study: StudyRow, known: Sources) -> Sources:
    """The study's sources as they are now, which is `known` if they have not changed."""
    if not study.source_ids:
        return known
    with store.reading() as db:
        found = [studies.get(db, source_id) for source_id in study.source_ids]
        stamp = " ".join(f"{source.basis}/{source.finished}" if source else "purged" for source in found)
        if stamp == known.stamp:
            return known
        rows = [trials.changed_since(db, source.id, 0) if source else [] for source in found]
    ours = blueprint_of(study.definition)
    histories = []
    for source, changed in zip(found, rows, strict=True):
        theirs = blueprint_of(source.definition) if source else ours
        ledger = Ledger(theirs, [theirs.objective, *ours.limits])
        ledger.absorb(changed)
        histories.append(_translated(ledger.history, theirs, ours))
    return Sources(stamp, tuple(histories))


def _same_kind(ours: pb.Parameter, theirs: pb.Parameter | None) -> bool:
    return theirs is not None and ours.HasField("choice") == theirs.HasField("choice")


def _translated(history: History, theirs: Blueprint, ours: Blueprint) -> History:
    parameters = theirs.params.parameters | theirs.context.parameters
    values = dict(zip(parameters, np.hstack([history.settings, history.context]).T, strict=True))
    points = np.full((len(history), ours.width), np.nan)
    for column, (name, parameter) in enumerate((ours.params.parameters | ours.context.parameters).items()):
        if _same_kind(parameter, parameters.get(name)):
            points[:, column] = _column(values[name], parameters[name], parameter)
    metrics = history.metrics.copy()
    if theirs.problem.maximize != ours.problem.maximize:
        metrics[:, 0] *= -1
    d = len(ours.params)
    return replace(history, settings=points[:, :d], context=points[:, d:], metrics=metrics)


def _column(values: Floats, theirs: pb.Parameter, ours: pb.Parameter) -> Floats:
    """Their values as ours, with NaN for those that ours cannot take."""
    if ours.HasField("choice"):
        indices = {option_key(option): float(index) for index, option in enumerate(ours.choice.options)}
        ours_by_theirs = np.array([indices.get(option_key(option), np.nan) for option in theirs.choice.options])
        return ours_by_theirs.take(values.astype(int))
    return np.where(values > 0, values, np.nan) if range_of(ours).log else values
