"""What can go wrong, and the one exception that users raise themselves."""

from __future__ import annotations


class Error(Exception):
    """Base of every failure. The message names the field, the value and the remedy."""


class InvalidArgument(Error, ValueError):
    """The request is wrong or passes a limit. Nothing was stored."""


class InvalidResult(InvalidArgument):
    """One of the results given to `Study.add` is wrong, so none was stored. `index` counts from 0."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(index, problem)
        self.index = index
        self.problem = problem

    def __str__(self) -> str:
        return f"results[{self.index}]: {self.problem}"


class NotFound(Error, LookupError):
    """There is no such study or trial."""


class AlreadyExists(Error):
    """The name belongs to a study with another definition, or the trial has another result."""


class FailedPrecondition(Error):
    """The study or trial is not in a state for this, such as `best` before any result."""


class Exhausted(FailedPrecondition):
    """The study has no more trials: its budget is spent, or every setting has been tried."""


class TryLater(FailedPrecondition):
    """The study has no trial to hand out now, but may have one later."""


class Paused(TryLater):
    """The study hands out no trials until it is resumed."""


class AccessDenied(Error):
    """The server does not accept these credentials for this call."""


class Unauthenticated(AccessDenied):
    """There is no token, or it was revoked."""


class PermissionDenied(AccessDenied):
    """The token's role is too weak."""


class Unavailable(Error):
    """The server stayed out of reach for longer than the client's time-out."""


class Undelivered(Unavailable):
    """The server is out of reach, but the result is safe in the outbox and goes before the next suggestion."""


class Infeasible(Exception):
    """The settings are at fault. Raise it inside `with trial:`, or put it in a list of repeated runs."""

    @property
    def reason(self) -> str:
        return str(self) or "infeasible"
