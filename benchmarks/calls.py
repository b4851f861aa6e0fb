"""Times every call, command and dashboard view, in milliseconds. Prints one Markdown table.

    python -m benchmarks.calls [base small large 2-d 100-d postgresql limits context head-start]

The base study has 10,000 results, a fifth of them infeasible, and 15 parameters, on SQLite. Each other column changes
one thing. Each has a `surefoot serve` of its own, with default settings. A view is timed until its HTML has arrived;
benchmarks.dashboard times the drawing.
"""

import argparse
import itertools
import random
import statistics
import subprocess
import sys
import urllib.request
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import surefoot
from benchmarks.service.workload import PARAMETER_COUNT, Workload, default_server, print_header, print_row, timed
from tests.processes import SUREFOOT, Postgres

REPEATS = 3
SOURCE_RESULTS = 1_000
WIDER = {"x0": surefoot.Float(0, 1.1)}


@dataclass(frozen=True)
class Setup:
    heading: str
    results: int
    parameters: int = PARAMETER_COUNT
    postgresql: bool = False
    head_start: bool = False
    keywords: dict = field(default_factory=dict)


def setups(small, middle, large):
    base = Setup(f"{middle:,} results", middle)
    return {
        "small": Setup(f"{small:,} results", small),
        "base": base,
        "large": Setup(f"{large:,} results", large),
        "2-d": replace(base, heading="2 parameters", parameters=2),
        "100-d": replace(base, heading="100 parameters", parameters=100),
        "postgresql": replace(base, heading="PostgreSQL", postgresql=True),
        "limits": replace(base, heading="A limit", keywords={"limits": ["power <= 10"]}),
        "context": replace(base, heading="Context", keywords={"context": {"payload": surefoot.Float(0, 1)}}),
        "head-start": replace(base, heading="Head start", head_start=True),
    }


class Column:
    """One study on its server, and the times taken so far."""

    def __init__(self, setup, server, client, folder):
        self.setup, self.server, self.client, self.folder = setup, server, client, folder
        self.workload = Workload(setup.parameters, falls=True)
        self.context = {"payload": 0.5} if "context" in setup.keywords else None
        self.seconds = {}

    def time(self, row, action, *arguments, **keywords):
        self.seconds[row], answer = timed(action, *arguments, **keywords)
        return answer

    def repeat(self, row, action):
        self.seconds[row] = statistics.median(timed(action)[0] for _ in range(REPEATS))

    def results(self, count):
        rng = random.Random(count)
        return self.workload.results(count, lambda: self.context and {"payload": rng.random()})

    def fill(self):
        keywords = dict(self.setup.keywords)
        if self.setup.head_start:
            source, simulator = self.workload.create(self.client), Workload(self.setup.parameters, True, seed=1)
            source.add(simulator.results(min(SOURCE_RESULTS, self.setup.results)))
            source.refit()
            keywords["learn_from"] = [source.name]
        self.study = self.time("`create_study`", self.workload.create, self.client, **keywords)
        self.time("`add`, all results", self.study.add, self.results(self.setup.results))
        self.time("`refit`, after that", self.study.refit)

    def reading_calls(self):
        study, context, points = self.study, self.context, [self.workload.point() for _ in range(1_000)]
        for row, action in {
            "`study`": lambda: self.client.study(study.name),
            "`studies`": self.client.studies,
            "`trial`": lambda: study.trial(1),
            "`trials`, all": study.trials,
            "`trials`, 50 filtered and sorted": lambda: study.trials(where="x0 < 0.5", order_by="power", limit=50),
            "`best`": lambda: study.best(context=context),
            "`predict`, 1 setting": lambda: study.predict(points[:1], context=context),
            "`predict`, 1,000 settings": lambda: study.predict(points, context=context),
            "`relevance`": study.relevance,
            "`progress`": study.progress,
            "`diagnostics`": study.diagnostics,
        }.items():
            self.repeat(row, action)

    def views(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        study, visits = f"/studies/{self.study.id}", itertools.count()
        paths = {"studies": "/?", "overview": f"{study}?", "one trial": f"{study}/trials/1?"}
        paths |= {tab: f"{study}/{tab}?" for tab in ("parameters", "map", "model", "trials")}
        paths["compare"] = f"/compare?study={self.study.id}&"

        def fetch(path):  # An address that is new each time gets past the dashboard's cache of pages.
            with direct.open(f"{self.server.dashboard_url}{path}visit={next(visits)}") as response:
                response.read()

        for view, path in paths.items():
            self.repeat(f"View: {view}", lambda path=path: fetch(path))
        self.time("View: download as CSV", fetch, f"{study}/trials.csv?")

    def trial_calls(self):
        study, context = self.study, self.context
        self.repeat("`suggest` and `report`", lambda: self.workload.run_trial(study, context=context))
        fallen, dropped, *others = self.time("`suggest_many(8)`", study.suggest_many, 8, context=context)
        self.time("`renew`", fallen.renew)
        self.time("`infeasible`", fallen.infeasible)
        self.time("`abandon`", dropped.abandon)
        for trial in others:
            trial.abandon()
        self.time("`add`, one result", study.add, self.results(1))
        self.time("`queue`", study.queue, self.workload.point())
        self.time("`pause`", study.pause)
        self.time("`resume`", study.resume)

    def command(self, name, *arguments):
        line = [SUREFOOT, name, "--address", self.server.address, *map(str, arguments)]
        done = self.time(f"`surefoot {name}`", subprocess.run, line, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"surefoot {name} failed: {done.stderr}")
        return done.stdout

    def commands(self):
        name, definition, export = self.study.name, self.folder / "copy.toml", self.folder / "export.csv"
        context = ["--context", "payload=0.5"] if self.context else []
        settings = [f"{parameter}=0.5" for parameter in self.workload.space]
        reading = '{"speed": -0.1, "power": 9}'
        self.command("list")
        definition.write_text(self.command("show", name, "--toml").replace(name, "copy"))
        for command in ("show", "trials", "relevance", "diagnostics", "pause", "resume"):
            self.command(command, name)
        self.command("best", name, *context)
        self.command("predict", name, *settings, *context)
        trial = self.command("ask", name, "--format", "{trial_id}", *context).strip()
        self.command("renew", name, trial)
        self.command("tell", name, trial, reading)
        self.command("queue", name, *settings)
        self.command("export", name, "--output", export)
        self.command("edit", name, "--budget", self.study.refresh().counts.completed + self.study.counts.infeasible + 1)
        self.command("run", name, *context, "--", "echo", reading)
        self.command("create", definition)
        # From here on Ray is busy fitting, as it would be for a user.
        self.command("import", "copy", export)
        self.command("correct", "copy", trial, 0)
        self.command("exclude", "copy", trial)
        self.command("include", "copy", trial)
        self.command("delete", "copy", "--yes")
        self.command("restore", "copy")
        self.client.study("copy").delete()
        self.command("purge", "copy", "--yes")

    def rewriting_calls(self):
        study = self.study
        self.time("`edit`, the budget", study.edit, budget=1_000_000)
        self.time("`correct`", study.trial(1).correct, {"speed": -0.5, "power": 9})
        self.time("`edit`, a range", study.edit, parameters=WIDER)
        self.time("`suggest`, the first after those", study.suggest, context=self.context)
        self.time("`delete`", study.delete)
        self.time("`restore`", study.restore)
        study.delete()
        self.time("`purge`", study.purge)


def measure(setup, ray):
    print(f"Timing: {setup.heading}", file=sys.stderr)
    with ExitStack() as running:
        database = running.enter_context(Postgres()).create_database() if setup.postgresql else None
        column = Column(setup, *running.enter_context(default_server(database, ray)))
        column.fill()
        column.reading_calls()
        column.views()
        column.trial_calls()
        column.commands()
        column.rewriting_calls()
    return column.seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("columns", nargs="*", help="default: all")
    parser.add_argument("--sizes", type=int, nargs=3, default=[100, 10_000, 100_000], help="small, base and large")
    parser.add_argument("--ray", default="local")
    options = parser.parse_args()
    known = setups(*options.sizes)
    if unknown := set(options.columns) - set(known):
        parser.error(f"unknown column {unknown.pop()!r}; choose from {', '.join(known)}")
    chosen = [known[name] for name in options.columns or known]
    columns = [measure(setup, options.ray) for setup in chosen]
    print_header("Milliseconds", *(setup.heading for setup in chosen))
    for row in sorted(columns[0], key=lambda row: (row.startswith("View"), row.startswith("`surefoot"))):
        print_row(row, *(f"{1e3 * column[row]:,.{int(column[row] < 0.01)}f}" for column in columns))


if __name__ == "__main__":
    main()
