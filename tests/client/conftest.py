import uuid

import pytest

import surefoot
from surefoot_service.server import Server
from tests.processes import free_port


@pytest.fixture
def new_study(client):
    def create(parameters=None, on=client, **keywords):
        parameters = parameters or {"x": surefoot.Float(0, 1)}
        return on.create_study(uuid.uuid4().hex, parameters, **{"maximize": "y", "seed": 0, **keywords})

    return create


class Restartable:
    """A server that can go away and come back at the same address."""

    def __init__(self, database):
        self.database, self.port = str(database), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.start()

    def start(self):
        self._server = Server(self.database, port=self.port, ray="off")

    def stop(self):
        self._server.stop()


@pytest.fixture
def flaky(tmp_path):
    server = Restartable(tmp_path / "flaky.db")
    yield server
    server.stop()
