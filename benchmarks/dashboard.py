"""How soon the dashboard draws and updates, and what it costs a robot. Prints Markdown tables.

    python -m benchmarks.dashboard [first-view] [update] [wait] [--trials 100000] [--ray local]

Runs `surefoot serve` and the `chromium` on PATH, both on this machine. Every study has 15 parameters.
"""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path

import surefoot
from tests.dashboard.browsing import chromium
from tests.processes import ServeProcess, wait_until

PARAMETERS = {f"p{index}": surefoot.Float(0, 1) for index in range(15)}
TABS = {"Overview": "", "Parameters": "/parameters", "Map": "/map", "Model": "/model", "Trials": "/trials"}
SMALL_STUDY = 150
WALK_SECONDS = 0.5
TRIALS_A_BLOCK = 6

# Resolves, with the time since the page was asked for, once its first figure or its table has been painted.
PAINTED = """() => new Promise(resolve => {
    const look = () => document.querySelector(".figure .scatterlayer .trace, #trials")
        ? requestAnimationFrame(() => resolve(performance.now() / 1000))
        : setTimeout(look, 10);
    look();
})"""


def outcome(params, rng):
    if params["p0"] + params["p1"] > 1.5:
        return surefoot.Infeasible("fell")
    return rng.gauss(-sum((value - 0.6) ** 2 / rank for rank, value in enumerate(params.values(), 1)), 0.02)


def filled(client, name, count):
    rng = random.Random(0)
    study = client.create_study(name, PARAMETERS, maximize="speed", seed=0)
    points = ({key: rng.random() for key in PARAMETERS} for _ in range(count))
    study.add(surefoot.Result(params, outcome(params, rng)) for params in points)
    study.refit()
    return study


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def table(*headings):
    print()
    row(*headings)
    row(*["---"] * len(headings))


def first_view(process, client, browser, options):
    """Each view first opens in a new browser profile, which must fetch and compile Plotly."""
    study = filled(client, "large", options.trials)

    def seconds(page, tail):
        page.goto(f"{process.dashboard_url}/studies/{study.id}{tail}", wait_until="commit", timeout=0)
        return f"{page.evaluate(PAINTED):.2f}"

    table(f"View of {options.trials:,} trials", "In a new browser (s)", "In the same tab, after another result (s)")
    for name, tail in TABS.items():
        with browser.new_page() as page:
            first = seconds(page, tail)
            study.add(surefoot.Result(dict.fromkeys(PARAMETERS, 0.5), -0.03))
            row(name, first, seconds(page, tail))
    process.stop()
    process.start()
    wait_until(lambda: process.output.count(process.dashboard_url) == 2)
    with browser.new_page() as page:
        row("Overview, the moment the server has restarted", seconds(page, ""), "")


def update(process, client, browser, options):
    study, rng = filled(client, "updated", SMALL_STUDY), random.Random(1)
    table(f"View of {SMALL_STUDY} trials", "From a result to the page, median (s)", "Slowest of 5 (s)")
    with browser.new_context() as context:
        page = context.new_page()
        for name, tail in TABS.items():
            page.goto(f"{process.dashboard_url}/studies/{study.id}{tail}")
            page.evaluate(PAINTED)
            delays = []
            for _ in range(5):
                time.sleep(rng.uniform(1.5, 2.5))
                etag, start = page.get_attribute("#page", "data-etag"), time.perf_counter()
                study.add(surefoot.Result({key: rng.random() for key in PARAMETERS}, -0.5))
                page.wait_for_selector(f"#page:not([data-etag='{etag}'])")
                page.evaluate(PAINTED)
                delays.append(time.perf_counter() - start)
            row(name, f"{statistics.median(delays):.2f}", f"{max(delays):.2f}")


def wait(process, client, browser, options):
    """The robot's wait is one report and the next suggestion. Views take turns, so that all meet the same study."""
    study, rng = filled(client, "watched", SMALL_STUDY), random.Random(2)
    waits = {name: [] for name in ["None", *TABS]}
    trial = study.suggest()
    with browser.new_context() as context:
        page = context.new_page()
        for _ in range(options.rounds):
            for name in rng.sample(list(waits), len(waits)):
                page.goto(f"{process.dashboard_url}/studies/{study.id}{TABS[name]}" if name in TABS else "about:blank")
                time.sleep(1.5)
                for _ in range(TRIALS_A_BLOCK):
                    time.sleep(WALK_SECONDS * rng.uniform(0.5, 1.5))
                    result, start = outcome(trial.params, rng), time.perf_counter()
                    trial.report(result)
                    trial = study.suggest()
                    waits[name].append(1000 * (time.perf_counter() - start))
    table("Open view", "Robot's median wait (ms)", "Added", "Mean wait (ms)", "Added")
    for name, times in waits.items():
        cells = []
        for average in (statistics.median, statistics.mean):
            cells += [f"{average(times):.1f}", f"{average(times) / average(waits['None']) - 1:+.0%}"]
        row(name, *cells)


def main():
    measures = {"first-view": first_view, "update": update, "wait": wait}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measures", nargs="*", default=list(measures), help=", ".join(measures))
    parser.add_argument("--trials", type=int, default=100_000, help="in the study of first-view")
    parser.add_argument("--rounds", type=int, default=6, help="turns that each view has in wait")
    parser.add_argument("--ray", default="local")
    options = parser.parse_args()
    for measure in [measures[name] for name in options.measures]:
        with (
            tempfile.TemporaryDirectory() as folder,
            ServeProcess(Path(folder, "surefoot.db"), ray=options.ray) as process,
            surefoot.connect(process.address, credentials=surefoot.Credentials(tls=False), outbox=folder) as client,
            chromium() as browser,
        ):
            wait_until(lambda: process.dashboard_url in process.output)
            measure(process, client, browser, options)


if __name__ == "__main__":
    main()
