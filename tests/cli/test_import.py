import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from surefoot import Choice, Float
from surefoot_apps.files.columns import Choices
from surefoot_apps.files.importing import read_log, send_log

HEADER = "period,window,pattern,speed\n"
CLEAN = HEADER + "0.5,5,trot,0.41\n0.625,7,pace,1234.5\n"
RUNS = [
    ({"period": 0.5, "window": 5, "pattern": "trot"}, 0.41),
    ({"period": 0.625, "window": 7, "pattern": "pace"}, 1234.5),
]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def load(cli):
    def run(study, text, *options, code=0):
        Path("log.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return cli("import", study.name, "log.csv", *options, code=code)

    return run


FORMS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": "# " + CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "decimal comma": "sep=;\n" + SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1234,5", "1.234,5"),
    "thousands spaces": SEMICOLONS.replace("1234,5", "1\u00a0234,5"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted decimal comma": HEADER + '"0,5",5,trot,"0,41"\n"0,625",7,pace,"1234,5"\n',
    "letter case": CLEAN.upper(),
    "units in names": CLEAN.replace("period", "# Period [s]").replace("speed", "Speed (m/s)"),
    "row of units": CLEAN.replace(HEADER, HEADER + "s,,,m/s\n"),
    "title": "Speed by period, window and pattern\nOperator,Kim\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", ",\n\n,,,,\n  \n# a comment\n"),
    "two logs joined": CLEAN.replace("0.625", HEADER + "0.625"),
    "total": CLEAN + "Total,12,,1234.91\n",
    "subtotals": "robot," + CLEAN.replace("\n0", "\nspot,0").replace("41\n", "41\nTotal,1,9,,9\n") + "Total,1,9,,9\n",
    "statistics": "robot," + CLEAN.replace("\n0", "\nspot,0") + "Mean,0.6,6,trot,617\nSD,0.1,1,trot,873\n",
    "a run commented out": "robot," + CLEAN.replace("\n0", "\nspot,0") + "# spot,0.5,5,trot,9\n#spot,0.5,5,pace,9\n",
    "runs numbered with #": "label," + HEADER + "#1,0.5,5,trot,0.41\n#2,0.625,7,pace,1234.5\nTotal,1,12,,9\n",
    "spaces and some notes": CLEAN.replace("speed", "speed,notes").replace("41", "41,wet").replace(",", " "),
    "a formula's error": "label," + HEADER + "a,0.5,5,trot,0.41\n#N/A,0.625,7,pace,1234.5\n",
    "joined with units": HEADER
    + "s,,,m/s\n"
    + CLEAN.removeprefix(HEADER).replace("0.6", f"{HEADER.upper()}s,,,m/s\n0.6"),
    "json lines": "".join(json.dumps({**params, "speed": speed}) + "\n" for params, speed in RUNS),
    "nested json": json.dumps([{"params": params, "metrics": {"speed": speed}} for params, speed in RUNS], indent=2),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_trials_and_doubles_nothing(load, new_study, form):
    study = new_study()
    load(study, FORMS[form])
    assert [(trial.params, trial.value) for trial in study.trials()] == RUNS
    assert load(study, CLEAN, "--json").json == {"added": 0, "skipped": 2}


FAULTS = [
    (CLEAN + "0.5,5,trot,fast\n", "line 4, column 'speed': 'fast' is not a finite number"),
    (CLEAN + "\n0.5,5,hop,1\n", "line 5, column 'pattern': 'hop' is not one of"),
    (CLEAN + ",5,trot,1\n", "line 4, column 'period': the cell is empty"),
    (CLEAN + "0.5,5,trot,inf\n", "line 4, column 'speed'"),
    (CLEAN + "0.5,5,trot,nan\n", "--missing infeasible"),
    (CLEAN + "0.5,5.5,trot,1\n", "line 4"),
    (CLEAN + "0.5,5,trot,1e200\n", "line 4"),
    (CLEAN + "0,5,5,trot,1\n", "line 4 has 5 cells"),
    (HEADER.replace("\n", ",notes\n") + "0.5,5,trot,0.4,\n0.6,5,trot,0,38,\n", "line 3 has 6 cells"),
    ("period window pattern speed power\n0.5 5 trot 1 18\n0.5 5 trot   19\n", "line 3 has too few cells"),
    (
        "robot," + HEADER + "spot,0.5,5,trot,1\nTotal Monday,0.5,5,trot,9\n",
        "line 3, column 'robot': 'Total Monday' may",
    ),
    (CLEAN + '0.5,5,"trot,1\n0.5,5,trot,1\n', "line 4: unexpected end of data"),
    (HEADER + '1,5,trot,"1,234"\n', "--decimal"),
    (CLEAN.replace("period", "period [ms]"), "is in ms, but the study's period is in s"),
    (CLEAN.replace(HEADER, HEADER + "[ms],-,,m/s\n"), "'period' is in ms"),
    (CLEAN.replace("period", "T"), "--map COLUMN=period"),
    ("speed," + HEADER + "1,0.5,5,trot,1\n", "both match 'speed'"),
    ("date," + HEADER + "01/02/2024,0.5,5,trot,1\n", "day or the month comes first"),
    ("time," + HEADER + "45365.4,0.5,5,trot,1\n", "--time time or --metric time"),
    ("fell," + HEADER + "FALSE,0.5,5,trot,1\n", "--infeasible fell"),
    ("fell," + HEADER + "0,0.5,5,trot,1\n1,0.5,5,trot,0\n", "--infeasible fell"),
    ("Sturz," + HEADER + "nein,0.5,5,trot,1\nja,0.5,5,trot,0\n", "--infeasible Sturz"),
    ("status," + HEADER + "ok,0.5,5,trot,1\ncrashed,0.5,5,trot,0\n", "--infeasible status"),
    (CLEAN.encode("utf-16"), "--encoding"),
    ('{"period": 0.5}\n{"period": ', "line 2"),
    ("\n", "empty"),
]


@pytest.mark.parametrize(("text", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_a_fault_is_named_and_nothing_is_stored(load, new_study, text, message):
    study = new_study()
    assert message in load(study, text, code=2).err
    assert study.trials() == []


def test_a_log_that_has_grown_adds_its_new_rows_and_keeps_repeats(load, new_study):
    study, row = new_study(), "0.5,5,trot,0.41\n"
    assert load(study, HEADER + row * 2, "--json").json == {"added": 2, "skipped": 0}
    assert load(study, HEADER + "0.6,5,trot,1\n" + row * 3, "--json").json == {"added": 2, "skipped": 2}
    assert load(study, HEADER + row, "--source", "tuesday", "--json").json == {"added": 1, "skipped": 0}


@pytest.mark.parametrize(
    ("cells", "option"),
    [
        (("no", "Yes"), "--infeasible=flag"),
        (("", "x"), "--infeasible=flag"),
        (("", "tipped over"), "--infeasible=flag"),
        (("No.", "tipped over"), "--infeasible=flag=tipped over"),
        (("0.00", "1.00"), "--infeasible=flag"),
        (("", "no traction"), "--infeasible=flag"),
        (("True", "False"), "--feasible=flag"),
        (("ok", "fell"), "--feasible=flag"),
        (("A", "B"), "--infeasible=flag=b"),
        (("A", "B"), "--feasible=flag=A"),
    ],
)
def test_failure_flags(load, new_study, cells, option):
    study = new_study()
    load(study, f"flag,{HEADER}{cells[0]},0.5,5,trot,1\n{cells[1]},0.6,5,trot,fell\n", option)
    assert [trial.state for trial in study.trials()] == ["completed", "infeasible"]


@pytest.mark.parametrize(("cell", "value"), [("tipped", "tiped"), ("crashed", "fell")])
def test_a_mistyped_failure_does_not_turn_falls_into_successes(load, new_study, cell, value):
    study, text = new_study(), f"status,{HEADER}ok,0.5,5,trot,1\n"
    option = f"--infeasible=status={value}"
    assert f"did you mean {cell!r}" in load(study, f"{text}{cell},0.6,5,trot,0\n", option, code=2).err
    assert load(study, text, option, "--json").json["added"] == 1


def test_a_denial_is_no_reason_for_a_fall(load, new_study):
    text = f"fell,{HEADER},0.5,5,trot,1\nno fall,0.6,5,trot,1\ntripped,0.7,5,trot,0\n"
    assert "'no fall' is neither true nor false" in load(new_study(), text, "--infeasible=fell", code=2).err


def test_other_words_that_count_as_feasible_are_named(load, new_study):
    text = f"status,{HEADER}ok,0.5,5,trot,1\nfell,0.6,5,trot,0\ncrashed,0.7,5,trot,0\n"
    assert "feasible where 'status' is: crashed." in load(new_study(), text, "--infeasible=status=fell").err


def test_runs_that_look_like_summaries_can_be_kept(load, new_study):
    text = f"filter,{HEADER}median,0.5,5,trot,1\nkalman,0.6,5,trot,2\n"
    assert load(new_study(), text, "--notes=filter", "--json").json["added"] == 2


def test_runs_by_someone_called_max_are_no_summary(load, new_study):
    study = new_study()
    load(study, f"worker,{HEADER}Kim,0.4,5,trot,1\nMax,0.5,5,trot,2\nMax,0.6,5,trot,3\nMean,0.5,5,,2\n")
    assert [trial.worker for trial in study.trials()] == ["Kim", "Max", "Max"]


@pytest.mark.parametrize("limit", ["power <= 20", "20 >= power", "2 <= power <= 20", "power ≤ 20"])
def test_a_limited_metric_is_matched_like_the_objective(load, new_study, limit):
    study = new_study(limits=[limit])
    load(study, f"Power [W],{HEADER}18,0.5,5,trot,1\n")
    assert study.trial(1).metrics == {"speed": 1, "power": 18}


def test_a_constant_does_not_overrule_a_column(load, new_study):
    study = new_study()
    assert "has a column" in load(study, CLEAN, "--set", "window=3", code=2).err
    load(study, CLEAN, "--set", "window=3", "--ignore", "window")
    assert [trial.params["window"] for trial in study.trials()] == [3, 3]


def test_a_person_is_asked_about_a_flag(new_study, tmp_path):
    study, path = new_study(), tmp_path / "log.csv"
    path.write_text(f"walks,{HEADER}true,0.5,5,trot,1\nfalse,0.6,5,trot,0\n")
    send_log(read_log(path, study, Choices(ask={"walks": "feasible"}.get)), study)
    assert [trial.reason for trial in study.trials()] == ["", "walks = false"]


def test_options_map_the_rest(load, new_study):
    study = new_study(context={"floor": Choice(["tile", "rug"])})
    text = "run,T,window,pattern,v,Power [W],stderr,who,lit,time\n"
    text += "1,0.5,5,trot,1,18,0.1,Zoë,yes,12.5\n2,0.6,5,trot,,,,,no,3\n"
    options = ["--map", "T=period", "--map", "v=speed", "--set", "floor=rug", "--notes", "who", "--ignore", "lit"]
    load(study, text.encode("cp1252"), *options, "--missing", "infeasible", "--encoding", "cp1252")
    first, second = study.trials()
    assert (first.params["period"], first.context, first.notes) == (0.5, {"floor": "rug"}, "Zoë")
    assert (first.metrics, first.runs[0].stderr) == ({"speed": 1, "Power": 18, "time": 12.5}, {"speed": 0.1})
    assert second.reason == "no speed"


@pytest.mark.parametrize(
    ("names", "cells", "options"),
    [
        ("time", "2024-03-14T16:05:00+01:00", []),
        ("Measured at", "2024-03-14 16:05", ["--timezone", "Europe/Berlin"]),
        ("testDate,testTime", "20240314,150500", []),
        ("Date,Time", "3/14/2024,3:05 PM", []),
        ("date", "14.03.24 15:05:00", []),
        ("date", "14 Mar 2024 15:05", []),
        ("date", "45365.628472222", []),
        ("timestamp", "1710428700000", []),
        ("t", "15h05 14|03|2024", ["--time", "t", "--time-format", "%Hh%M %d|%m|%Y"]),
    ],
)
def test_measurement_times_are_kept(load, new_study, names, cells, options):
    study = new_study()
    load(study, f"{names},{HEADER}{cells},0.5,5,trot,1\n", "--timezone", "UTC", *options)
    assert study.trial(1).time == datetime(2024, 3, 14, 15, 5, tzinfo=UTC).timestamp()


def test_a_drafted_study_takes_its_log(cli, load, client):
    text = "Run,Step Length [m],legs,gait,fell,Cost,power\n"
    text += "1,0.5,4,trot,no,3,9\n2,0.7,6,Trot,yes,2,8\n3,0.6,4,pace,no,1,7\n"
    Path("log.csv").write_text(text)
    Path("draft.toml").write_text(cli("import", "drafted", "log.csv", "--draft", "--minimize", "cost").out)
    cli("create", "draft.toml")
    study = client.study("drafted")
    assert list(study.definition.parameters) == ["Step_Length", "legs", "gait"]
    assert (study.definition.parameters["Step_Length"], study.definition.minimize) == (
        Float(0.5, 0.7, unit="m"),
        "Cost",
    )
    load(study, text, "--infeasible", "fell")
    assert [trial.value for trial in study.trials()] == [3, None, 1]


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("AutoAM_dataset.csv", []),
        ("Perovskite_dataset.csv", []),
        ("robot3_paper.txt", ["--feasible", "isWalking"]),
        ("robot3_pdms.txt", ["--feasible", "isWalking"]),
    ],
)
def test_real_logs_import_as_they_are(cli, reference_data, file, options):
    path = reference_data / "logs" / file
    Path("draft.toml").write_text(cli("import", file, path, "--draft").out)
    cli("create", "draft.toml")
    cli("import", file, path, *options)
    rows = path.read_text(encoding="utf-8").splitlines()[1:]
    trials = cli("trials", file, "--json").json
    assert [trial["state"] == "infeasible" for trial in trials] == [",False," in row for row in rows]
    assert all(float(row.split(",")[-1]) in trial["metrics"].values() for row, trial in zip(rows, trials, strict=True))
