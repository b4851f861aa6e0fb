"""The Surefoot client: ask for settings, try them, and report what happened.

study = surefoot.connect().create_study("trot", {"period": surefoot.Float(0.25, 0.8)}, maximize="speed", budget=50)
for trial in study.iterate():
    with trial:
        trial.report(walk(trial.params))
print(study.best().params)
"""

from surefoot.bulk import Added
from surefoot.client import Client, connect
from surefoot.credentials import Credentials
from surefoot.definition import Definition
from surefoot.errors import (
    AccessDenied,
    AlreadyExists,
    Error,
    Exhausted,
    FailedPrecondition,
    Infeasible,
    InvalidArgument,
    InvalidResult,
    NotFound,
    Paused,
    PermissionDenied,
    TryLater,
    Unauthenticated,
    Unavailable,
    Undelivered,
)
from surefoot.estimates import Best, Diagnostics, Estimate, LeftOut, Prediction, Progress
from surefoot.results import Correction, Result, Run
from surefoot.space import Choice, Float, Int, Parameter
from surefoot.study import Counts, Page, Study
from surefoot.trial import Trial

__all__ = [
    "AccessDenied",
    "Added",
    "AlreadyExists",
    "Best",
    "Choice",
    "Client",
    "Correction",
    "Counts",
    "Credentials",
    "Definition",
    "Diagnostics",
    "Error",
    "Estimate",
    "Exhausted",
    "FailedPrecondition",
    "Float",
    "Infeasible",
    "Int",
    "InvalidArgument",
    "InvalidResult",
    "LeftOut",
    "NotFound",
    "Page",
    "Parameter",
    "Paused",
    "PermissionDenied",
    "Prediction",
    "Progress",
    "Result",
    "Run",
    "Study",
    "Trial",
    "TryLater",
    "Unauthenticated",
    "Unavailable",
    "Undelivered",
    "connect",
]
