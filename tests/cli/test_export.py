import csv
import io
import random
from pathlib import Path

import pytest

from surefoot import Choice, Float, Infeasible, Int, Result, Run
from surefoot_apps.files.exporting import csv_chunks
from surefoot_apps.files.records import trial_record
from surefoot_apps.files.times import write_time

TEXTS = ["=1+1", "+x", "-x", "@x", "'x", 'a,"b";c', "é😀", "#1", "3", "true", "Total", "nan"]
PARAMETERS = {"state": Choice([*TEXTS, 3, 0.5, True]), "=x": Float(-1, 1), "trial.time": Int(-5, 5)}
DEFINITION = {"maximize": "time", "context": {"floor": Choice(["tile", "rug"])}, "acquisition": "random"}
RUG = {"floor": "rug"}


@pytest.fixture
def awkward(new_study):
    """A study with every kind of trial, and with names and texts that collide with the file's own."""
    study, draw = new_study(PARAMETERS, **DEFINITION), random.Random(0)
    first, second, third, fourth = study.suggest_many(4, worker="=dog", context=RUG)
    first.report([{"time": 120, "notes": 0}, Infeasible("=fell"), -0.5], params={"=x": 0.1}, stderr=0.25)
    first.correct([1.2, Run({"time": 1, "Time": 2}, {"Time": 0.5})], reason="typo")
    second.infeasible("false", metrics={"power": 1})
    third.abandon("-battery")
    fourth.report([1, 1])
    fourth.exclude("wet")
    study.add(
        Result(
            {"state": option, "=x": draw.uniform(-1, 1), "trial.time": -3},
            draw.gauss(0, 1) * 10 ** draw.randint(-20, 20),
            context=RUG,
            notes=f"\t={option}\r\n ",
            time=draw.uniform(1, 2e9),
        )
        for option in PARAMETERS["state"].options
    )
    return study


def records(study):
    return [repr(trial_record(trial)) for trial in study.trials()]


@pytest.mark.parametrize("file", ["out.csv", "out.jsonl"])
def test_a_round_trip_loses_nothing_and_doubles_nothing(cli, new_study, awkward, file):
    before = records(awkward)
    awkward.suggest(context=RUG)
    cli("export", awkward.name, "-o", file)
    copy = new_study(PARAMETERS, **DEFINITION)
    cli("import", copy.name, file)
    assert records(copy) == before
    for study in (copy, awkward):
        assert cli("import", study.name, file, "--json").json == {"added": 0, "skipped": len(before)}


def test_no_cell_is_a_formula(cli, awkward):
    cells = [cell for row in csv.reader(io.StringIO(cli("export", awkward.name).out, newline="")) for cell in row]
    assert "'=1+1" in cells
    for cell in cells:
        if cell.lstrip().startswith(("=", "+", "-", "@")):
            assert float(cell) < 0


def test_a_metric_that_appears_during_an_export_is_kept(cli, new_study):
    study, copy = new_study({"x": Float(0, 1)}), new_study({"x": Float(0, 1)})
    study.add(Result({"x": 0.5}, {"speed": 1, "power": 2}, stderr={"power": 0.5}))
    Path("out.csv").write_text("".join(csv_chunks(study, study.trials())), newline="")
    cli("import", copy.name, "out.csv")
    assert copy.trial(1).runs == [Run({"speed": 1, "power": 2}, {"power": 0.5})]


def test_an_export_edited_in_a_spreadsheet(cli, new_study):
    study, copy = new_study({"x": Float(0, 1)}), new_study({"x": Float(0, 1)})
    study.add([Result({"x": 0.5}, [1.5, 3.5]), Result({"x": 0.25}, 2.5)])
    header, *rows = csv.reader(io.StringIO(cli("export", study.name).out))
    rows = [*sorted(rows, key=lambda row: row[3]), ["", "", "0.75", "9.5"]]
    lines = [header, *([*row[:2], *(cell.replace(".", ",") for cell in row[2:4]), *row[4:]] for row in rows)]
    Path("out.csv").write_text("".join(";".join(line) + "\n" for line in lines))
    cli("import", copy.name, "out.csv")
    found = sorted((trial.params["x"], len(trial.runs), trial.value) for trial in copy.trials())
    assert found == [(0.25, 1, 2.5), (0.5, 2, 2.5), (0.75, 1, 9.5)]


@pytest.mark.parametrize(
    ("state", "cell", "stored"),
    [("", "FALSE", "completed"), ("infeasible", "", "infeasible"), ("", "hit", "infeasible")],
)
def test_a_row_added_to_an_export_keeps_its_verdict(cli, new_study, state, cell, stored):
    study = new_study({"x": Float(0, 1)})
    Path("out.csv").write_text(cli("export", study.name).out + f",{state},0.5,1.5,{cell}\n")
    cli("import", study.name, "out.csv")
    assert study.trial(1).state == stored


@pytest.mark.parametrize("file", ["out.csv", "out.jsonl"])
def test_an_export_replaces_only_an_export(cli, new_study, file):
    study, path = new_study({"x": Float(0, 1)}), Path(file)
    path.touch(0o600)
    for speed in (1.25, 2.75):
        study.add(Result({"x": 0.5}, speed))
        cli("export", study.name, "-o", file)
    assert "2.75" in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_text("trial,x,speed\n1,0.5,1\n")
    assert "not an earlier export" in cli("export", study.name, "-o", file, code=2).err
    assert path.read_text() == "trial,x,speed\n1,0.5,1\n"


def test_a_log_that_begins_with_an_id_is_no_export(cli, new_study):
    Path("log.jsonl").write_text('{"id": 1, "x": 0.5, "speed": 1}\n')
    assert "not an earlier export" in cli("export", new_study().name, "-o", "log.jsonl", code=2).err


def test_a_failed_export_says_why(cli, new_study):
    assert "cannot write absent/out.csv" in cli("export", new_study().name, "-o", "absent/out.csv", code=1).err


def test_times_are_written_in_utc():
    assert write_time(1710428700.25) == "2024-03-14T15:05:00.25Z"
