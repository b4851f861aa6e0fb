"""Large default studies through a real server and the client: pumadyn32nm, interval coverage, and 100,000 results."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import psutil

import surefoot
from benchmarks.gp.approximations import FUNCTIONS
from benchmarks.gp.common import parser, print_table, robot_arm, standardised, timed
from benchmarks.gp.scale import INPUTS, NOISE, feasibility, reward
from tests.processes import ServeProcess, wait_until


@contextmanager
def serving(ray):
    """A client, and the process of its server."""
    with tempfile.TemporaryDirectory() as folder, ServeProcess(f"{folder}/studies.db", ray=ray) as server:
        yield surefoot.connect(server.address), psutil.Process(server.process.pid)


def settings(row):
    return {f"x{column}": value for column, value in enumerate(row.tolist())}


def study_of(client, name, x, y, low=0.0, high=1.0):
    """A study of the rows, in which a NaN is a fall."""
    low, high = (settings(np.broadcast_to(end, x.shape[1])) for end in (low, high))
    parameters = {key: surefoot.Float(low[key], high[key]) for key in low}
    study = client.create_study(name, parameters=parameters, maximize="y", seed=0)
    study.add(
        surefoot.Result(settings(row), infeasible="fell") if np.isnan(value) else surefoot.Result(settings(row), value)
        for row, value in zip(x, y.tolist(), strict=True)
    )
    return study


def predicted(study, x):
    """The means, and the lower and upper bounds."""
    return np.array([(each.mean, each.low, each.high) for each in study.predict(map(settings, x))]).T


def scores(study, x, truth):
    mean, low, high = predicted(study, x)
    return np.mean((mean - truth) ** 2) / truth.var(), np.mean((low < truth) & (truth < high))


def pumadyn(folder):
    x, y, test, truth = robot_arm(folder, "pumadyn32nm", 7168)
    every = np.concatenate([x, test])
    with serving("off") as (client, _):
        study = study_of(client, "pumadyn", x, y, every.min(axis=0), every.max(axis=0))
        model = study.refit().regression
        leaders = ", ".join(f"{name} ({share:.3f})" for name, share in list(study.relevance().items())[:5])
        row = (model, f"{scores(study, test, truth)[0]:.4f}", leaders)
    print_table(["pumadyn32nm", "MSE / variance", "Most relevant (share)"], [row])


def coverage(_):
    rng = np.random.default_rng(2)

    def row(client, count):
        shares = []
        for name, function in FUNCTIONS.items():
            x = rng.random((count + 1000, INPUTS))
            truth = standardised(function(x))
            study = study_of(client, f"{name} {count}", x[:count], truth[:count] + rng.normal(0, NOISE, count))
            model = study.refit().regression
            shares.append(scores(study, x[count:], truth[count:])[1])
        return f"{count:,}", model, *(f"{share:.1%}" for share in (*shares, np.mean(shares)))

    with serving("off") as (client, _):
        rows = [row(client, count) for count in (100, 400, 1000, 3000)]
    print_table(["Results", "Model", *FUNCTIONS, "Mean"], rows)


def memory(server):
    """MiB in the server and all that it started, with shared pages counted once."""
    total = 0
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20


def processor_seconds(server):
    return sum(sum(process.cpu_times()[:2]) for process in (server, *server.children(recursive=True)))


def wait_for_ray(client):
    """Until Ray has started, the server makes its fits itself."""
    study = study_of(client, "small", np.zeros((1, 1)), np.zeros(1))

    def is_ready():
        time.sleep(1)
        study.add(surefoot.Result({"x0": 0.0}, 0.0))
        return not study.refit().fitted_on.startswith("server")

    wait_until(is_ready, 300)


def large(_, count=100_000):
    rng = np.random.default_rng(0)
    x, test = rng.random((count, INPUTS)), rng.random((2000, INPUTS))
    y = np.where(rng.random(count) < feasibility(x), reward(x) + rng.normal(0, NOISE, count), np.nan)
    with serving("local") as (client, server), ThreadPoolExecutor(1) as background:
        wait_for_ray(client)
        study, waits, peak = study_of(client, "large", x, y), [], 0.0
        before = processor_seconds(server)
        refit = background.submit(timed, study.refit)
        while not refit.done():
            trial, _, wait = timed(study.suggest)
            trial.abandon("only timed")
            waits.append(wait)
            peak = max(peak, memory(server))
            time.sleep(0.5)
        fitted, _, seconds = refit.result()
        used = processor_seconds(server) - before
        error, covered = scores(study, test, reward(test))
    figures = {
        "Infeasible": f"{np.isnan(y).mean():.1%}",
        "Models": f"{fitted.regression} regression, {fitted.classifier} classifier",
        "Fitted by": "the server" if fitted.fitted_on.startswith("server") else "Ray",
        "Refit, wall s": f"{seconds:.1f}",
        "CPU s of the server and Ray meanwhile": f"{used:.1f}",
        "Peak memory of the server and Ray, MiB": f"{peak:.0f}",
        "Suggestions during the refit": len(waits),
        "Their median and longest wait, ms": f"{1000 * np.median(waits):.0f}, {1000 * max(waits):.0f}",
        "MSE / variance": f"{error:.4f}",
        "Truth in the 90% interval": f"{covered:.1%}",
    }
    print_table([f"{count:,} results", "Measured"], figures.items())


def main():
    parts = {part.__name__: part for part in (pumadyn, coverage, large)}
    options = parser(__doc__)
    options.add_argument("--only", choices=parts, nargs="+", default=parts)
    arguments = options.parse_args()
    for name in arguments.only:
        parts[name](arguments.data)
        print()


if __name__ == "__main__":
    main()
