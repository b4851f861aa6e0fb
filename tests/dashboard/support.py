"""Studies to look at, and ways to read a page without a browser."""

import html
import itertools
import json
import random
import re

import surefoot

TABS = ["", "/parameters", "/map", "/model", "/trials"]
PARAMETERS = {
    "period": surefoot.Float(0.25, 0.8, unit="s"),
    "gain": surefoot.Float(1e-4, 0.2, log=True),
    "window": surefoot.Int(1, 15, step=2),
    "pattern": surefoot.Choice(["trot", "pace"]),
}
START = {"period": 0.5, "gain": 0.01, "window": 5, "pattern": "trot"}
MARKUP = '<a href="/x">x</a><img src=x onerror=alert(1)>%{y}&amp;\'"'

_numbers = itertools.count(1)


def new_study(client, name=None, parameters=PARAMETERS, **options):
    options = {"maximize": None if "minimize" in options else "speed", "unit": "m/s", "seed": 0, **options}
    return client.create_study(name or f"study-{next(_numbers)}", parameters, **options)


def results(count, context=lambda rng: None):
    """Speed peaks at a period of 0.45 s, and the robot falls above 0.7 s."""
    rng = random.Random(0)
    for _ in range(count):
        params = {
            "period": rng.uniform(0.25, 0.8),
            "gain": 10 ** rng.uniform(-4, -0.7),
            "window": rng.randrange(1, 16, 2),
            "pattern": rng.choice(["trot", "pace"]),
        }
        metrics = {"speed": rng.gauss(1 - 8 * (params["period"] - 0.45) ** 2, 0.01), "power": 10 + params["window"]}
        outcome = {"infeasible": "fell"} if params["period"] > 0.7 else {"value": metrics}
        yield surefoot.Result(params, context=context(rng), **outcome)


def walked(client, count=30, **options):
    study = new_study(client, **options)
    study.add(results(count))
    return study


def full_of_markup(client):
    """Every name, unit, option, reason and note is markup."""
    parameters = {
        f"a{MARKUP}": surefoot.Float(0, 1, unit=MARKUP),
        f"b{MARKUP}": surefoot.Choice(["<b>x</b>", MARKUP]),
    }
    study = new_study(client, f"{next(_numbers)}{MARKUP}", parameters, maximize=f"c{MARKUP}", unit=MARKUP)
    for value in range(4):
        study.suggest(worker=MARKUP).report(value, notes=MARKUP)
    study.suggest().infeasible(MARKUP)
    study.trial(1).exclude(MARKUP)
    return study


def figures_in(response):
    found = re.findall(r"""class="figure" id="([^"]+)"[^>]*? data-figure='([^']*)'""", response.text)
    return {name: json.loads(content) for name, content in found}


def series(figure, name):
    return next(trace for trace in figure["data"] if trace.get("name") == name)


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def listed_ids(response):
    return [int(each) for each in re.findall(r'<tr id="trial-(\d+)"', response.text)]
