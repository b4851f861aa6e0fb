"""Runs the walk-throughs as they are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r'^```(\w+)(?: title="(\S+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def follow(page, folder, server):
    """Saves each block that has a file name, and runs each `sh` block. `console` blocks install and start servers."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "SUREFOOT_ADDRESS": server.address}
    for language, file, text in BLOCK.findall((DOCS / page).read_text(encoding="utf-8")):
        if file:
            (folder / file).write_text(text, encoding="utf-8")
        elif language == "sh":
            subprocess.run(["sh", "-e", "-c", text], cwd=folder, env=environment, stdin=subprocess.DEVNULL, check=True)


def test_the_robot(server, client, tmp_path):
    follow("robot.md", tmp_path, server)
    study = client.study("trot")
    assert study.counts.completed + study.counts.infeasible == 31
    assert study.best().mean > study.trial(1).value
    assert study.trial(31).corrections


def test_the_batch_job(server, client, tmp_path):
    follow("batch.md", tmp_path, server)
    study = client.study("smooth")
    assert study.counts.completed + study.counts.infeasible == 17
    assert (tmp_path / "smooth.csv").read_text().count("\n") == 17


def test_the_study_file(server, client, tmp_path):
    follow("studies.md", tmp_path, server)
    assert client.study("walk").definition.limits == ["power <= 20"]


def test_the_capabilities(server, client, tmp_path):
    follow("capabilities.md", tmp_path, server)

    frugal = client.study("frugal")
    assert 17 < frugal.trial(frugal.best().trial_id).metrics["power"] <= 20  # The fastest gait needs 25.

    worked = [0.6]
    for trial in client.study("careful").trials():
        assert min(abs(trial.params["period"] - period) for period in worked) <= 0.05 + 1e-9
        worked += [trial.params["period"]] * (trial.state == "completed")
    assert min(worked) < 0.5

    light, heavy = (client.study("carrier").best(context={"payload": mass}).params["period"] for mass in (0, 0.5))
    assert light < 0.5 < heavy

    worn = client.study("worn")
    assert worn.diagnostics().changed_at_trial_id is not None
    assert worn.best().params["period"] > 0.5

    assert client.study("second").diagnostics().source_agreement["frugal"] > 0.5
    assert client.study("everything").best(context={"payload": 0.1}).mean > client.study("everything").trial(1).value
