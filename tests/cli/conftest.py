import json
import uuid
from dataclasses import dataclass

import pytest

from surefoot import Choice, Float, Int
from surefoot_apps.cli import options
from surefoot_apps.cli.app import run

GAIT = {"period": Float(0.25, 0.8, unit="s"), "window": Int(1, 15), "pattern": Choice(["trot", "pace"])}


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(server, capsys, monkeypatch, tmp_path):
    """Runs a command in this process, in an empty folder, and checks its exit code."""
    monkeypatch.setenv("SUREFOOT_ADDRESS", server.address)
    monkeypatch.setenv("SUREFOOT_OUTBOX", str(tmp_path / "outbox"))
    monkeypatch.setattr(options, "_WAIT_SECONDS", 0.1)
    monkeypatch.chdir(tmp_path)

    def call(*arguments, code=0):
        with pytest.raises(SystemExit) as exit:
            run([str(each) for each in arguments])
        outcome = Outcome(exit.value.code or 0, *capsys.readouterr())
        assert outcome.code == code, outcome
        return outcome

    return call


@pytest.fixture
def new_study(client):
    def create(parameters=GAIT, **keywords):
        return client.create_study(uuid.uuid4().hex, parameters, **{"maximize": "speed", "seed": 0, **keywords})

    return create
