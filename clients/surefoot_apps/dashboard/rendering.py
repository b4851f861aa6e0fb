"""The templates, and how they write numbers, times and links."""

import math
import statistics
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any
from urllib.parse import urlencode

import jinja2
from fastapi import Request
from markupsafe import Markup

from surefoot_apps.files.values import counted, spell

PLOTLY_PATH = f"/plotly-{version('plotly')}.js"
_LAST_TIME = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


def number(value: float | None, scale: float = 0.0) -> str:
    """Write `value` finely enough to show `scale`, by default its own size, to three digits."""
    if value is None:
        return ""
    scale = scale if 0 < scale < math.inf else abs(value)
    if not 0 < scale < math.inf or not math.isfinite(value):
        return f"{value:g}"
    decimals = 2 - math.floor(math.log10(scale))
    digits = decimals + 1 + math.floor(math.log10(abs(value))) if value else 3
    if digits < 1 or decimals > 8 or abs(value) >= 1e12:
        return f"{value:.{min(max(digits, 2), 15)}g}"
    return f"{value:.{max(decimals, 0)}f}"


def spread(values: Iterable[float | None]) -> float:
    """The typical distance between values, which a few wild ones do not change."""
    known = [value for value in values if value is not None] or [0.0]
    middle = statistics.median(known)
    return 4 * statistics.median(abs(value - middle) for value in known)


def percent(share: float) -> str:
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def chance(probability: float) -> str:
    """A model's estimate is never written as a certainty."""
    return percent(min(max(probability, 0.001), 0.999))


def sentence(message: str) -> str:
    """An error's first word may be a name, so its letter case is left alone."""
    return message.rstrip(".") + "."


def moment(seconds: float | None) -> Markup:
    """The browser rewrites this as "5 min. ago"."""
    if not seconds or not 0 < seconds < _LAST_TIME:
        return Markup()
    when = datetime.fromtimestamp(seconds, UTC)
    return Markup(f'<time datetime="{when:%Y-%m-%dT%H:%M:%SZ}">{when:%Y-%m-%d %H:%M} UTC</time>')


def link(path: str, query: dict[str, str], **changes: object) -> str:
    """An address with `query` and `changes`, of which the empty ones are left out."""
    text = urlencode({name: value for name, value in {**query, **changes}.items() if value})
    return f"{path}?{text}" if text else path


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("surefoot_apps.dashboard"),
    autoescape=True,
    auto_reload=False,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    number=number, percent=percent, chance=chance, counted=counted, sentence=sentence, moment=moment, spell=spell
)
_templates.globals.update(link=link, plotly_path=PLOTLY_PATH)
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render(request: Request, template: str, **values: Any) -> str:
    common = {"path": request.url.path, "query": dict(request.query_params), "login": request.app.state.access.login}
    return _templates.get_template(f"{template}.html").render(**common, **values)
