"""A result outlives the link and the process, and arrives once, before the next suggestion."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import surefoot
from surefoot_service.store.backup import back_up


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "outbox"


@pytest.fixture
def stranded(flaky, folder, new_study):
    """The name of a study whose first trial was reported as 0.5 while the server was away."""
    with surefoot.connect(flaky.address, timeout=0, outbox=folder) as client:
        study = new_study(on=client)
        with pytest.raises(surefoot.Undelivered, match=str(folder)), study.suggest(worker="dog") as trial:
            flaky.stop()
            trial.report([np.float32(0.5), surefoot.Infeasible("fell")], params={"x": np.float32(0.25)}, notes="é")
    flaky.start()
    return study.name


def files(folder):
    return sorted(folder.glob("*.json"))


def test_an_acknowledged_result_leaves_no_file(server, folder, new_study):
    with surefoot.connect(server.address, outbox=folder) as client:
        new_study(on=client).suggest().report(1.0)
    assert list(folder.iterdir()) == []


def test_a_kept_result_arrives_before_the_next_suggestion(flaky, folder, stranded, caplog):
    study = surefoot.connect(flaky.address, outbox=folder).study(stranded)
    assert study.trial(1).state == "running"
    second = study.suggest(worker="dog")
    first = study.trial(1)
    assert (first.value, first.reason, first.params, first.notes) == (0.5, "fell", {"x": 0.25}, "é")
    assert first.message.revision < second.message.revision
    assert files(folder) == []
    assert "has now arrived" in caplog.text


def test_it_is_stored_once_however_many_send_it(flaky, folder, stranded):
    [path] = files(folder)
    shutil.copy(path, path.with_name("0" + path.name))  # As if the acknowledgement had been lost.
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: surefoot.connect(flaky.address, outbox=folder).flush(), range(4)))
    [trial] = surefoot.connect(flaky.address).study(stranded).trials()
    assert len(trial.runs) == 2
    assert list(folder.iterdir()) == []


def test_it_follows_its_study_to_a_new_address(flaky, folder, stranded):
    study = surefoot.connect(f"localhost:{flaky.port}", outbox=folder).study(stranded)
    study.suggest()
    assert study.trial(1).value == 0.5


def test_it_never_goes_to_another_server_or_a_namesake(server, flaky, folder, stranded):
    for address in (server.address, flaky.address):
        client = surefoot.connect(address, outbox=folder)
        if address == flaky.address:
            client.study(stranded).delete()
        namesake = client.create_study(stranded, {"x": surefoot.Float(0, 1)}, maximize="y")
        namesake.suggest()
        namesake.suggest()
        assert namesake.trials(state="completed") == []
    assert len(list(folder.rglob("*.json"))) == 1


def test_a_refused_result_is_kept_and_blocks_nothing(flaky, folder, stranded, caplog):
    study = surefoot.connect(flaky.address, outbox=folder).study(stranded)
    study.trial(1).report(0.9)
    assert study.suggest().id == 2
    [kept] = files(folder / "refused")
    assert json.loads(kept.read_text())["result"]["value"][0]["metrics"] == {"": 0.5}
    assert "another result" in kept.with_suffix(".txt").read_text()
    assert str(kept) in caplog.text


def test_a_damaged_file_is_kept_and_blocks_nothing(flaky, folder, stranded):
    files(folder)[0].write_bytes(b"\0" * 20)
    assert surefoot.connect(flaky.address, outbox=folder).study(stranded).suggest().id == 2
    assert len(files(folder / "refused")) == 1


def test_results_are_still_sent_when_no_file_can_be_written(server, folder, new_study, caplog):
    folder.write_text("a file, where the folder should be")
    trial = new_study(on=surefoot.connect(server.address, outbox=folder)).suggest()
    trial.report(1.0)
    assert trial.state == "completed"
    assert "without a copy on disk" in caplog.text


ROBOT = """
import sys, surefoot
trial = surefoot.connect(sys.argv[1], outbox=sys.argv[2]).study(sys.argv[3]).suggest()
print(flush=True)
sys.stdin.read()
trial.report(0.75)
"""


def test_a_result_survives_the_death_of_its_process(flaky, folder, new_study):
    name = new_study(on=surefoot.connect(flaky.address)).name
    command = [sys.executable, "-c", ROBOT, flaky.address, folder, name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as robot:
        try:
            robot.stdout.readline()
            flaky.stop()
            robot.stdin.close()
            assert b"delayed" in robot.stderr.readline()
            assert surefoot.connect(flaky.address, timeout=0, outbox=folder).flush() == 0  # Its sender still has it.
        finally:
            robot.kill()
    flaky.start()
    client = surefoot.connect(flaky.address, outbox=folder)
    assert client.flush() == 1
    assert client.study(name).trial(1).value == 0.75


def test_a_late_result_keeps_the_time_of_its_file(flaky, folder, stranded):
    os.utime(files(folder)[0], (1e9, 1e9))
    with surefoot.connect(flaky.address, outbox=folder) as client:
        client.flush()
        assert client.study(stranded).trial(1).time == 1e9


def test_a_result_does_not_land_on_another_trial_after_a_restore(flaky, folder, new_study, tmp_path):
    with surefoot.connect(flaky.address, outbox=folder) as client:
        study = new_study(on=client)
        back_up(flaky.database, tmp_path / "backup.db")
        lost = study.suggest()
        flaky.stop()
        flaky.database = str(tmp_path / "backup.db")
        flaky.start()
        assert study.suggest().id == lost.id
        with pytest.raises(surefoot.NotFound, match="backup"):
            lost.report(0.5)
        assert study.trial(lost.id).state == "running"
        assert json.loads(client.outbox.refused()[0].read_text())["handed_out"] == lost.params
