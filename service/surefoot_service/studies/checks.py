"""The stated limits, and checks of single numbers and pieces of text."""

import re

from surefoot_service.studies.errors import Invalid, shown

MAX_PARAMETERS = 200
MAX_CHOICES = 1_000
MAX_METRICS = 64
MAX_CONSTRAINTS = 400
MAX_SOURCES = 16
MAX_SUGGESTIONS = 256
MAX_QUEUED = 10_000
MAX_PREDICTIONS = 10_000
MAX_RUNS = 10_000
MAX_TRIALS = 1_000_000
MAX_NAME = 200
MAX_LEASE_SECONDS = 366 * 24 * 3600
MAX_TEXT_BYTES = 64 * 1024
MAX_RECORD_BYTES = 1024 * 1024
"""For one definition, or one trial with its corrections, so that several always fit in a message."""
MAX_PAGE_BYTES = 3 * 1024 * 1024
"""gRPC clients accept 4 MiB unless they are told otherwise."""
MAX_MAGNITUDE = 1e100
"""Squares and sums of such numbers are still finite."""

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")


def check_count(field: str, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Invalid(f"{field}: {count:,} {what} are more than the limit of {limit:,}; use fewer")


def check_number(field: str, value: float, remedy: str = "give a finite number") -> None:
    if not -MAX_MAGNITUDE <= value <= MAX_MAGNITUDE:
        raise Invalid(f"{field} is {shown(value)}, but numbers must be finite and within ±1e100; {remedy}")


def check_not_negative(field: str, value: float) -> None:
    if not 0 <= value <= MAX_MAGNITUDE:
        raise Invalid(f"{field} is {shown(value)}; give a finite number that is 0 or more")


def check_positive(field: str, value: float) -> None:
    if not 0 < value <= MAX_MAGNITUDE:
        raise Invalid(f"{field} is {shown(value)}; give a finite number above 0")


def check_lease(seconds: float) -> None:
    if not 0 < seconds <= MAX_LEASE_SECONDS:
        raise Invalid(f"lease_seconds is {shown(seconds)}; give more than 0 seconds, and at most a year")


def check_text(field: str, text: str) -> None:
    """For free text, such as notes and reasons."""
    if "\0" in text:
        raise Invalid(f"{field} holds a NUL character, in {shown(text)}; remove it")
    if (size := len(text.encode())) > MAX_TEXT_BYTES:
        raise Invalid(f"{field} has {size:,} bytes, more than the limit of 64 KiB; shorten it")


def check_label(field: str, text: str) -> None:
    """For short text that may be empty, such as a unit, a worker or a request id."""
    if len(text) > MAX_NAME:
        raise Invalid(f"{field} {shown(text)} has {len(text):,} characters, over the limit of {MAX_NAME}; shorten it")
    if _CONTROL_CHARACTER.search(text):
        raise Invalid(f"{field} {shown(text)} holds a control character, such as NUL or a line break; remove it")


def check_name(field: str, name: str) -> None:
    check_label(field, name)
    if not name.strip():
        raise Invalid(f"{field} is empty; give a name")
    if name != name.strip():
        raise Invalid(f"{field} {shown(name)} starts or ends with a space; remove it")
