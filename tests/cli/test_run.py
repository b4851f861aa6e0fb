"""`surefoot run`, on shell scripts because they start quickly."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from surefoot import Choice, Float
from tests.processes import wait_until


@pytest.fixture
def study(new_study):
    return new_study({"x": Float(0, 1)}, budget=4, acquisition="random")


def script(text):
    """$1 is the trial, and $2 the setting."""
    return ["--", "sh", "-c", text, "job", "{trial_id}", "{x}"]


def states(study):
    return [trial.state for trial in study.trials()]


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().split()[2] != "Z"


def test_jobs_run_side_by_side_until_the_budget_ends(cli, study):
    meet = "touch $1.started; until [ $(ls *.started | wc -l) -ge 3 ]; do sleep 0.02; done"
    job = script(meet + """; echo working; printf '{"speed": %s, "id": %s}\\r\\n\\n' $2 $1""")
    summary = cli("run", study.name, "--jobs", 3, "--time-limit", 20, "--json", *job).json
    assert [trial.metrics for trial in study.trials()] == [{"speed": t.params["x"], "id": t.id} for t in study.trials()]
    assert (summary["completed"], summary["best"]["params"]) == (4, study.best().params)


def test_values_reach_the_command_untouched(cli, new_study):
    awkward = "a b; touch hacked $(id) '\" {x}"
    study = new_study({"x": Choice([awkward, "b"]), "on": Choice([True, False])}, start={"x": awkward, "on": True})
    job = ["sh", "-c", 'printf "%s\\n" "$@" > seen; echo 1', "job", "--x={x}", "{on}", "{{x}}", '{"a": {on}}', "${x}"]
    cli("run", study.name, "--trials", 1, "--", *job)
    assert Path("seen").read_text().splitlines() == [f"--x={awkward}", "true", "{x}", '{"a": true}', "${x}"]
    assert not Path("hacked").exists()


def test_a_mistyped_placeholder_starts_nothing(cli, study):
    assert "did you mean trial_id" in cli("run", study.name, "--", "echo", "{trail_id}", code=2).err
    assert study.trials() == []


def test_failures_are_tried_once_more_before_the_settings_are_blamed(cli, study):
    job = """echo $1 >> runs; case $1 in
        2) echo too steep >&2; exit 3;;
        3) echo out of memory >&2; kill -9 $$;;
        4) [ -e once ] || { touch once; exit 1; };;
    esac; echo $2"""
    cli("run", study.name, *script(job))
    assert Path("runs").read_text().split() == ["1", "2", "3", "3", "4", "4"]
    assert states(study) == ["completed", "infeasible", "infeasible", "completed"]
    assert (study.trial(2).reason, study.trial(3).notes) == ("too steep", "out of memory")


def test_an_early_failure_is_blamed_only_once_the_command_has_worked(cli, study):
    cli("run", study.name, *script("[ $1 = 1 ] && echo nan || echo $2"))
    assert states(study) == ["infeasible", "completed", "completed", "completed"]


def test_quick_crashes_do_not_condemn_a_command_that_is_still_working(cli, new_study):
    study = new_study({"x": Float(0, 1)}, acquisition="random")
    job = script(
        "case $1 in 1) until [ -e 6 ]; do sleep 0.02; done; sleep 0.3;; [2-6]) touch $1; exit 1;; esac; echo $2"
    )
    cli("run", study.name, "--jobs", 2, "--trials", 7, *job)
    assert states(study) == ["completed", *["infeasible"] * 5, "completed"]


def test_a_crash_at_the_first_settings_does_not_end_the_run(cli, new_study):
    study = new_study({"x": Float(0, 1)}, start={"x": 0.5}, budget=3)
    cli("run", study.name, *script("[ $2 != 0.5 ] && echo $2"))
    assert states(study) == ["infeasible", "completed", "completed"]


def test_the_time_limit_ends_the_command_and_its_children(cli, study):
    job = script("[ $1 = 2 ] && { sleep 60 & echo $! >> pids; wait; }; echo $2")
    cli("run", study.name, "--trials", 2, "--time-limit", 0.7, *job)
    assert study.trial(2).reason == "took more than 0.7 s"
    pids = Path("pids").read_text().split()
    assert len(pids) == 2
    wait_until(lambda: not any(map(is_running, pids)), seconds=10)


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (["--", "./absent", "{x}"], "cannot start './absent'"),
        (script("./absent"), "exit code 127"),
        (script("echo done"), "its last line is 'done'"),
        (script("true"), "printed nothing"),
        (script("""echo '{"sped": 1}'"""), "speed"),
        (script("echo no licence >&2; exit 1"), "no licence"),
        (["--trials", 1, *script("exit 1")], "never gave a result"),
        (script("kill -TERM $$"), "stopped from outside"),
    ],
)
def test_a_broken_command_stops_the_run_and_blames_no_settings(cli, study, job, message):
    assert message in cli("run", study.name, "--jobs", 2, *job, code=1).err.partition("surefoot: ")[2]
    assert set(states(study)) == {"abandoned"}


def test_a_refused_result_stays_on_record(cli, study):
    assert "0.375" in cli("run", study.name, *script("""echo '{"speed": 0.375, "status": "ok"}'"""), code=1).err
    assert "0.375" in study.trial(1).reason


def test_a_command_that_never_works_is_given_up_even_with_no_budget(cli, new_study):
    study = new_study({"x": Float(0, 1)})
    cli("run", study.name, *script("exit 1"), code=1)
    assert states(study) == ["abandoned"] * 5


def test_a_command_that_breaks_later_stops_the_run_too(cli, new_study):
    study = new_study({"x": Float(0, 1)}, acquisition="random")
    assert "in a row" in cli("run", study.name, *script("[ $1 = 1 ] && echo $2"), code=1).err
    assert states(study).count("infeasible") == 20


def test_a_command_stopped_by_a_scheduler_is_abandoned(cli, study):
    cli("run", study.name, *script("[ $1 = 2 ] && kill -TERM $$; echo $2"))
    assert states(study) == ["completed", "abandoned", "completed", "completed", "completed"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_runner_renews_leases_and_abandons_when_it_is_stopped(server, study, tmp_path, stop):
    command = [sys.executable, "-m", "surefoot_apps.cli", "run", study.name, "--address", server.address, "--jobs", "2"]
    job = script("trap 'echo 0; exit 0' TERM; echo $$ >> pids; sleep 60 & wait")
    # A shell makes its background jobs ignore Ctrl-C, and the tests may be one.
    command = ["env", "--default-signal=INT", *command] if signal.getsignal(stop) == signal.SIG_IGN else command
    with subprocess.Popen([*command, "--lease", "1.5", *job], cwd=tmp_path) as runner:
        try:
            first_end = wait_until(lambda: study.trials()[1:])[0].message.lease_end_time
            wait_until(lambda: study.trial(2).message.lease_end_time > first_end, seconds=20)
        finally:
            os.kill(runner.pid, stop)
    assert runner.returncode == 128 + stop
    assert [trial.reason for trial in study.trials()] == [f"interrupted by {stop.name}"] * 2
    assert not any(map(is_running, (tmp_path / "pids").read_text().split()))
