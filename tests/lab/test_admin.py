"""`surefoot token` and `surefoot backup`, beside a running server."""

import json
import shutil
import sqlite3
import stat
import threading
from contextlib import closing
from pathlib import Path

import pytest

import surefoot
from surefoot_apps.cli.app import run
from surefoot_service.server import Server, StartupError
from tests.lab.support import new_credentials, new_study


@pytest.fixture(scope="module")
def server(database):
    with Server(database, port=0, ray="off", secure=True) as server:
        yield server


@pytest.fixture
def command(server, database, tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder. Returns its exit code, output and remarks."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SUREFOOT_DB", database)

    def command(*arguments):
        with pytest.raises(SystemExit) as ended:
            run(arguments)
        return ended.value.code, *capsys.readouterr()

    return command


def works(file):
    with surefoot.connect(credentials=file, timeout=0) as client:
        try:
            client.studies()
        except surefoot.Unauthenticated:
            return False
    return True


def test_a_token_is_made_used_listed_and_revoked(command):
    code, *printed = command("token", "create", "dog-1")
    assert code == 0
    assert stat.S_IMODE(Path("dog-1.json").stat().st_mode) == 0o600
    assert works("dog-1.json")

    assert command("token", "revoke", "dog-1")[0] == 0
    assert not works("dog-1.json")
    listed = command("token", "list", "--json")[1]
    (entry,) = [entry for entry in json.loads(listed) if entry["name"] == "dog-1"]
    assert entry["role"] == "worker"
    assert entry["revoke_time"] >= entry["create_time"]
    assert surefoot.Credentials.read("dog-1.json").token not in "".join([*printed, listed, command("token", "list")[1]])


def test_a_token_or_file_is_replaced_only_when_asked(command):
    command("token", "create", "dog-2")
    old = surefoot.Credentials.read("dog-2.json")
    assert "already a token named 'dog-2'" in command("token", "create", "dog-2", "--output", "other.json")[2]
    assert "dog-2.json already exists" in command("token", "create", "dog-3", "--output", "dog-2.json")[2]
    assert "cannot write" in command("token", "create", "dog-2", "--replace", "--output", "nowhere/dog.json")[2]
    assert "dog-3" not in command("token", "list")[1]
    assert works(old)

    assert command("token", "create", "dog-2", "--replace")[0] == 0
    assert works("dog-2.json")
    assert not works(old)


def test_a_replaced_token_keeps_its_role_and_its_database(command):
    command("token", "create", "guest", "--role", "read-only")
    assert "read-only token" in command("token", "create", "guest", "--replace")[2]
    assert "no database" in command("token", "create", "guest", "--replace", "--db", "mistyped.db")[2]
    assert works("guest.json")


def test_a_crashed_servers_log_is_not_replayed_onto_a_backup(command):
    with Server("live.db", port=0, ray="off") as server:
        command("backup", "monday.db", "--db", "live.db")
        new_study(surefoot.connect(server.address), "later")
        shutil.copy("live.db-wal", "monday.db-wal")
    with pytest.raises(StartupError, match="wal is left from"):
        Server("monday.db", port=0, ray="off")


def test_an_address_without_a_port_gets_the_servers(command, server):
    printed = command("token", "create", "dog-4", "--address", "lab.test", "--output", "-")[1]
    assert json.loads(printed)["address"] == server.address.replace("127.0.0.1", "lab.test")


def test_a_token_can_be_made_before_the_first_start(command):
    assert command("token", "create", "early", "--db", "new.db")[0] == 0
    with Server("new.db", port=0, ray="off", secure=True) as server:
        assert surefoot.connect(server.address, credentials="early.json").studies() == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["token", "create", "../dog"], "cannot be named"),
        (["token", "create", "dog-9", "--address", "https://lab.test/"], "HOST"),
        (["token", "revoke", "nobody"], "no token named 'nobody'"),
        (["token", "list", "--db", "typo.db"], "no database at"),
        (["backup", "copy.db", "--db", "typo.db"], "no database at"),
        (["backup", "copy.db", "--db", __file__], "not a database"),
        (["backup", "nowhere/copy.db"], "cannot write nowhere/copy.db"),
        (["backup", "copy.db", "--db", "postgresql://ada:hunter2@127.0.0.1/lab"], "pg_dump"),
        (["node", "no-port"], "HOST:PORT"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_file(command, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # `node` would keep this process's signals
    code, _, remarks = command(*arguments)
    assert code != 0
    assert cause in remarks
    assert remarks.count("\n") == 1
    assert "hunter2" not in remarks
    assert list(tmp_path.iterdir()) == []


def test_a_backup_during_writes_holds_every_result_acknowledged_before_it(command, server):
    credentials = new_credentials(server, "writer")
    study = new_study(surefoot.connect(credentials=credentials), "busy")
    acknowledged, under_way, done = [], threading.Event(), threading.Event()

    def write():
        while not done.is_set():
            study.add(surefoot.Result({"x": 0.5, "y": 0.5}, len(acknowledged)))
            acknowledged.append(len(acknowledged))
            if len(acknowledged) == 10:
                under_way.set()

    writer = threading.Thread(target=write)
    writer.start()
    try:
        assert under_way.wait(60)
        before = len(acknowledged)
        assert command("backup", "copy.db")[0] == 0
    finally:
        done.set()
        writer.join()

    assert "already exists" in command("backup", "copy.db")[2]
    assert stat.S_IMODE(Path("copy.db").stat().st_mode) == 0o600
    with closing(sqlite3.connect("copy.db")) as copy:
        assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    with Server("copy.db", port=0, ray="off") as restored, surefoot.connect(restored.address) as client:
        values = [trial.value for trial in client.study("busy").trials()]
        assert values == list(range(client.study("busy").counts.completed))
        assert len(values) >= before
