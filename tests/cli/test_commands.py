import io
import random
import subprocess
import sys

import pytest

import surefoot
from surefoot import Choice, Float, Int, Result, Run
from surefoot.outbox import Outbox, default_folder
from surefoot_service.server import Server
from tests.processes import free_port

SETTINGS = {"period": 0.5, "window": 5, "pattern": "trot"}


def test_a_client_command_loads_nothing_heavy(server):
    command = [sys.executable, "-X", "importtime", "-m", "surefoot_apps.cli", "list", "--json"]
    imports = subprocess.run([*command, "--address", server.address], capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "surefoot" in loaded
    assert not loaded & {"numpy", "sqlalchemy", "fastapi", "ray", "rich", "surefoot_service"}


@pytest.mark.parametrize(
    ("arguments", "runs"),
    [
        (["-1e-3"], [Run({"speed": -0.001})]),
        (["0", "--stderr", "0.5", "--metric", "power=-2"], [Run({"speed": 0, "power": -2}, {"speed": 0.5})]),
        (["--metric", "speed=1"], [Run({"speed": 1})]),
        (['{"speed": 1, "power": 2}'], [Run({"speed": 1, "power": 2})]),
        (["1", "infeasible=fell", "-2"], [Run({"speed": 1}), Run(infeasible="fell"), Run({"speed": -2})]),
        (["--infeasible", "fell", "--metric", "power=2"], [Run({"power": 2}, infeasible="fell")]),
        (["--abandon", "battery"], []),
    ],
)
def test_tell(cli, new_study, arguments, runs):
    study = new_study()
    trial = cli("ask", study.name, "--json").json
    assert trial["params"] == study.trial(trial["id"]).params
    told = cli("tell", study.name, trial["id"], *arguments, "--json").json
    assert study.trial(1).runs == runs
    assert told["state"] == study.trial(1).state != "running"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give one of these"),
        (["1", "--abandon", "x"], "give one of these"),
        (["1", "--infeasible", "x"], "not both"),
        (["0,4"], "decimal point"),
        (["nan"], "infeasible"),
        (["1", "--metrc", "a=1"], "no option --metrc"),
        (["1", "--metric", "power"], "NAME=VALUE"),
        (["1", "--metric", "speed=2"], "twice"),
        (["1", "--metric", "power=2", "--metric", "power=3"], "power is given twice"),
        (['{"speed": 1}', "--metric", "speed=2"], "speed is given twice"),
        (["1", "--param", "perod=1"], "did you mean period"),
        (["1", "--param", "pattern=hop"], "not one of trot, pace"),
    ],
)
def test_a_wrong_tell_stores_nothing(cli, new_study, arguments, message):
    trial = new_study().suggest()
    assert message in cli("tell", trial.study.name, 1, *arguments, code=2).err
    assert trial.study.trial(1).state == "running"


def test_the_demo_runs_on_a_server_of_its_own(cli, client):
    before = len(client.studies())
    assert "in 3 trials" in cli("demo", "--trials", 3, "--ray", "off").out
    assert len(client.studies()) == before


def test_exit_codes(cli, new_study):
    name = new_study(budget=1).name
    cli("show", "absent", code=3)
    cli("best", name, code=6)
    assert cli("ask", name, "--format", "{trial_id}:{window}").out.startswith("1:")
    cli("ask", name, code=5)
    cli("renew", name, 1, "--lease", 50)
    cli("tell", name, 1, 0.5)
    cli("tell", name, 1, 0.5)
    cli("tell", name, 1, 0.6, code=6)
    cli("ask", name, code=4)
    assert cli("list", "--address", f"127.0.0.1:{free_port()}", code=8).err.count("\n") == 1


def test_tell_keeps_a_result_while_the_server_is_out_of_reach(cli, tmp_path):
    database, port = str(tmp_path / "away.db"), free_port()
    there = ("--address", f"127.0.0.1:{port}")
    with Server(database, port=port, ray="off") as server:
        study = surefoot.connect(server.address).create_study("trot", {"x": Float(0, 1)}, maximize="speed")
        study.suggest()
    assert "kept in" in cli("tell", "trot", 1, 0.5, "--metric", "power=2", "--param", "x=1", *there, code=9).err
    assert [(each["state"], each["trial"]) for each in cli("outbox", "--json").json] == [("waiting", 1)]
    with Server(database, port=port, ray="off"):
        cli("ask", "trot", *there)
        first = cli("trials", "trot", "--json", *there).json[0]
    assert (first["metrics"], first["params"]) == ({"speed": 0.5, "power": 2}, {"x": 1})
    assert cli("outbox", "--json").json == []

    cli("tell", "trot", 2, 0.7, *there, code=9)
    with Server(database, port=port, ray="off") as server:
        client = surefoot.connect(server.address, outbox=False)
        client.study("trot").delete()
        namesake = client.create_study("trot", {"x": Float(0, 1)}, maximize="speed")
        namesake.suggest_many(2)
        assert len(cli("outbox", "--send", "--json", *there).json) == 1
        assert namesake.trial(2).state == "running"


def test_a_kept_report_tells_an_option_from_the_number_that_it_looks_like(cli, new_study):
    study = new_study({"firmware": Choice(["1.1", "1.10"]), "x": Float(0, 1)})
    study.suggest()
    nowhere = f"127.0.0.1:{free_port()}"
    Outbox(default_folder()).remember(nowhere, study.name, study.id)
    cli("tell", study.name, 1, 0.5, "--param", "firmware=1.10", "--param", "x=0.50", "--address", nowhere, code=9)
    cli("ask", study.name)
    assert study.trial(1).params == {"firmware": "1.10", "x": 0.5}


def test_a_mistyped_result_is_corrected(cli, new_study):
    study = new_study({"x": Float(0, 1)})
    study.add([Result({"x": x / 8}, 1 + x / 8) for x in range(9)] + [Result({"x": 0.2}, 120)])
    corrected = cli("correct", study.name, 10, 1.2, "--reason", "typo", "--json").json
    assert (corrected["value"], corrected["corrections"][0]["runs"][0]["metrics"]) == (1.2, {"speed": 120})
    assert cli("best", study.name, "--json").json["params"] == {"x": 1}
    assert cli("predict", study.name, "x=0.2", "--json").json["mean"] == pytest.approx(1.2, abs=0.05)
    cli("exclude", study.name, 9)
    assert "trial 8" in cli("best", study.name).out
    cli("include", study.name, 9)
    assert cli("best", study.name, "--json").json["trial_id"] == 9
    assert cli("relevance", study.name, "--json").json == {"x": 1}
    assert "exact" in cli("diagnostics", study.name, "--refit").out
    query = ("--where", "x <= 0.5", "--order-by", "value", "--descending", "--limit", 2)
    assert [trial["id"] for trial in cli("trials", study.name, *query, "--json").json] == [5, 4]


@pytest.mark.parametrize("fade", [0, 0.01])
def test_diagnostics_mention_wear_only_if_there_is_some(cli, new_study, fade):
    study, rng = new_study({"x": Float(0, 1)}, drift=True), random.Random(0)
    places = [rng.random() for _ in range(80)]
    study.add(Result({"x": x}, rng.gauss(x * (1 - x) - fade * run, 0.02)) for run, x in enumerate(places))
    assert ("gradual change" in cli("diagnostics", study.name, "--refit").out) == bool(fade)


def test_correcting_another_metric_does_not_turn_a_fall_into_a_success(cli, new_study):
    study = new_study()
    study.add(Result(SETTINGS, {"speed": 2, "power": 90}, infeasible="fell"))
    assert "is infeasible" in cli("correct", study.name, 1, "--metric", "power=9", code=2).err
    cli("correct", study.name, 1, "--metric", "power=9", "--infeasible", "fell")
    assert study.trial(1).runs == [Run({"speed": 2, "power": 9}, infeasible="fell")]


def test_editing(cli, new_study):
    study = new_study(budget=5)
    changes = ["--range", "period=0.1:", "--range", "window=3:9", "--add-choice", "pattern=2", "--budget", 9]
    cli("edit", study.name, *changes, "--fix", "pattern=2", "--constraint", "period <= 0.7")
    definition = study.refresh().definition
    assert definition.parameters["period"] == Float(0.1, 0.8, unit="s")
    assert (definition.budget, definition.fixed, definition.constraints) == (9, {"pattern": "2"}, ["period <= 0.7"])
    cli("queue", study.name, "period=0.125", "window=3")
    cli("pause", study.name)
    cli("ask", study.name, code=5)
    cli("resume", study.name)
    assert study.suggest().params == {"period": 0.125, "window": 3, "pattern": "2"}
    cli("edit", study.name, "--free", "pattern", "--clear-constraints")
    assert (study.refresh().definition.fixed, study.definition.constraints) == ({}, [])


def test_a_new_range_keeps_the_period_and_the_steps(cli, new_study):
    study = new_study({"phase": Float(0, 360, periodic=True), "window": Int(1, 15, step=2), "gain": Choice([1, 2.5])})
    assert "steps of 2 from 1" in cli("edit", study.name, "--range", "window=0:15", code=2).err
    assert "decimal point" in cli("edit", study.name, "--add-choice", "gain=3,5", code=2).err
    cli("edit", study.name, "--range", "phase=-180:180")
    assert study.refresh().definition.parameters["phase"] == Float(-180, 180, periodic=True)
    cli("edit", study.name, "--range", "phase=45:135")
    assert study.refresh().definition.parameters["phase"] == Float(45, 135)


def test_deleting_asks_first(cli, new_study, monkeypatch):
    study = new_study()
    study.add(Result(SETTINGS, 1))
    for answer, code in (("", 1), ("n\n", 1), ("y\n", 0)):
        assert study.refresh().state == "active"
        monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
        assert "1 trial?" in cli("delete", study.name, code=code).err
    assert study.id in cli("list", "--deleted").out
    cli("restore", study.name)
    assert len(study.trials()) == 1
    cli("purge", study.name, "--yes", code=3)
    cli("delete", study.name, "--yes")
    cli("purge", study.id, "--yes")
    cli("restore", study.name, code=3)


def test_text_is_shown_as_it_is_and_cannot_steer_the_terminal(cli, new_study):
    study = new_study({"[bold]": Choice(["[/]", ":smile:"])})
    study.add(Result({"[bold]": "[/]"}, 1, notes="\x1b[2Jgone"))
    assert "[/], :smile:" in cli("show", study.name).out
    listing = cli("trials", study.name).out
    assert "[bold]" in listing and "\\x1b[2Jgone" in listing
