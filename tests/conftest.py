"""Options and fixtures for every test."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

import surefoot
from tests.processes import Postgres, ServeProcess

# Set before numpy loads, and inherited by the servers that tests start: tests run side by side, a core each.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption(
        "--reference-data", type=Path, help="folder of public reference data sets (see docs/development.md)"
    )


@pytest.fixture(scope="session")
def reference_data(request):
    folder = request.config.getoption("--reference-data")
    if folder is None or not folder.is_dir():
        pytest.skip("no reference data: pass --reference-data=FOLDER")
    return folder.resolve()


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    """Keeps tests, and the programs that they start, away from the user's own server, outbox and database."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUREFOOT_OUTBOX", str(tmp_path_factory.mktemp("outbox")))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.delenv("SUREFOOT_ADDRESS", raising=False)
        patch.delenv("SUREFOOT_CREDENTIALS", raising=False)
        yield


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    """What `server` stores its studies in."""
    return str(tmp_path_factory.mktemp("database") / "surefoot.db")


@pytest.fixture(scope="module")
def server(database):
    """A server in this process, with Ray off. The tests of a module share it, so give each study its own name."""
    from surefoot_service.server import Server  # Loads numpy, which has to wait for the settings above.

    with Server(database, port=0, ray="off") as server:
        yield server


@pytest.fixture(scope="module")
def client(server):
    with surefoot.connect(server.address, timeout=10) as client:
        yield client


@pytest.fixture
def serve(tmp_path):
    """Starts real `surefoot serve` processes: serve(*options, db=..., ray="off"). They end with the test."""
    with ExitStack() as started:

        def start(*options, db=tmp_path / "surefoot.db", ray="off"):
            return started.enter_context(ServeProcess(db, *options, ray=ray))

        yield start


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL of the tests' own, shared by the session. To stop and start one, make a `Postgres` instead."""
    with Postgres() as postgres:
        yield postgres


@pytest.fixture
def postgres_url(postgres):
    """The URL of a new, empty database."""
    return postgres.create_database()
