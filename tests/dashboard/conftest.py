import httpx
import pytest

from surefoot_apps.dashboard import Dashboard
from surefoot_service.server import Server
from tests.dashboard.browsing import chromium


@pytest.fixture(scope="module")
def dashboard(server):
    with Dashboard(server.address, port=0) as dashboard:
        yield dashboard


@pytest.fixture(scope="module")
def web(dashboard):
    """Asks as one of the dashboard's own pages would."""
    with httpx.Client(base_url=dashboard.url, headers={"Origin": dashboard.url}, trust_env=False, timeout=60) as web:
        yield web


@pytest.fixture(scope="module")
def secure_server(tmp_path_factory):
    with Server(str(tmp_path_factory.mktemp("secure") / "surefoot.db"), port=0, ray="off", secure=True) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser
