from pathlib import Path

import pytest

from surefoot import Choice, Definition, Float, Int
from surefoot_apps.files.study_file import read_study_file, write_study_file

TROT = """maximize = "speed"
[parameters]
period = { low = 0.25, high = 0.8 }
"""


def test_every_keyword_survives_writing_and_reading(tmp_path):
    definition = Definition(
        {
            'a "b".é': Float(1e-9, 1, log=True, unit="\x7f\\"),
            "phase": Float(0, 1, step=0.25, periodic=True),
            "n": Int(0, 9),
            "seed": Choice(["a\n", 0, 0.5, False, "😀"]),
        },
        minimize="cost",
        unit="s",
        start={"n": 0, "seed": False},
        budget=5,
        seed=0,
        noisy=False,
        constraints=["n <= 3"],
        limits=["power <= 2"],
        max_risk=0.1,
        max_step={"n": 2},
        context={"load": Float(0, 1)},
        drift=True,
        learn_from=["sim"],
        kernel="matern32",
        acquisition="random",
        margin=0.5,
        mcmc=True,
        fixed={"n": 0},
    )
    path = tmp_path / "study.toml"
    path.write_text(write_study_file("trot", definition), encoding="utf-8")
    assert read_study_file(path) == ("trot", definition)


def test_a_file_from_windows_in_other_spellings(tmp_path):
    path = tmp_path / "trot.toml"
    text = 'Maximise = "speed"\r\n[Parameters.n]\r\ntype = "Integer"\r\nmin = 1\r\nmax = 9\r\n'
    path.write_text(text, encoding="utf-8-sig", newline="")
    assert read_study_file(path) == ("trot", Definition({"n": Int(1, 9)}, maximize="speed"))


def test_create_is_safe_to_repeat_and_show_writes_the_file_back(cli):
    Path("again.toml").write_text(TROT)
    study = cli("create", "again.toml", "--json").json
    Path("copy.toml").write_text(cli("show", "again", "--toml").out)
    assert cli("create", "again.toml", "--json").json["id"] == cli("create", "copy.toml", "--json").json["id"]
    assert cli("create", "copy.toml", "--name", "copy", "--json").json["definition"] == study["definition"]
    Path("again.toml").write_text(TROT.replace("0.8", "0.9"))
    assert "0.9" in cli("create", "again.toml", code=6).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budgett = 5\n" + TROT, "unknown key budgett; did you mean budget?"),
        (TROT + "budget = 5\n", "above the first [table]"),
        (TROT + "[start]\nperiod = 0.5\nbudget = 5\n", "above the first [table]"),
        (TROT.replace("high", "hihg"), "parameters.period.hihg; did you mean high?"),
        (TROT.replace(", high = 0.8", ""), "parameters.period.high is missing"),
        (TROT.replace("0.8", '"0.8"'), "parameters.period.high is '0.8'"),
        (TROT.replace("0.8", "0,8"), "decimal point"),
        (TROT.replace("0.8", ".8"), "both sides of the point"),
        (TROT.replace('"speed"', "speed"), "put text in quotes"),
        (TROT.replace('"speed"', "\u201cspeed\u201d"), "straight quotes"),
        (TROT.replace("period", "step period"), "a name with spaces"),
        ("noisy = True\n" + TROT, "lower case"),
        (TROT + "window = [1, 15]\n", "parameters.window is [1, 15]; write it as"),
        (TROT.replace("low", 'type = "flaot", low'), "parameters.period.type"),
        (TROT.replace('maximize = "speed"', ""), "exactly one of maximize and minimize"),
        (TROT.replace("0.8", "0.1"), "period"),
        ('constraints = ["period >= 2"]\n' + TROT, "period >= 2"),
        ("", "no parameters"),
    ],
    ids=lambda each: each[-25:],
)
def test_a_mistake_is_reported_with_its_key_and_the_fix(cli, text, message):
    Path("wrong.toml").write_text(text, encoding="utf-8")
    error = cli("create", "wrong.toml", code=2).err
    assert error.startswith("surefoot: wrong.toml: ") and message in error
