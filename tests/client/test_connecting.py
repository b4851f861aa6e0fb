import json
import os
import subprocess
import sys

import pytest

import surefoot
from tests.processes import free_port


@pytest.fixture
def credentials(tmp_path):
    def write(**content):
        path = tmp_path / "dog.json"
        path.write_text(json.dumps(content))
        return path

    return write


def test_where_the_address_comes_from(credentials, monkeypatch):
    assert surefoot.connect().address == "localhost:7741"
    monkeypatch.setenv("SUREFOOT_CREDENTIALS", str(credentials(address="127.0.0.1:1", token="t", tls=False)))
    assert surefoot.connect().address == "127.0.0.1:1"
    monkeypatch.setenv("SUREFOOT_ADDRESS", "127.0.0.1:2")
    assert surefoot.connect().address == "127.0.0.1:2"
    assert surefoot.connect("[::1]").address == "[::1]:7741"


@pytest.mark.parametrize("address", ["http://localhost:7741", "localhost:99999", "localhost:port", 7741])
def test_a_wrong_address_is_named(address):
    with pytest.raises(surefoot.InvalidArgument, match="address is"):
        surefoot.connect(address)


def test_an_absent_server_is_named():
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(surefoot.Unavailable, match=f"{address}.*surefoot serve"):
        surefoot.connect(address, timeout=0.1).studies()


def test_a_token_never_leaves_the_machine_in_the_clear(credentials):
    with pytest.raises(surefoot.InvalidArgument, match="without TLS"):
        surefoot.connect("lab.invalid", credentials=credentials(token="secret", tls=False))


@pytest.mark.parametrize(
    "content", ['{"token": "secret"', '["secret"]', '{"token": ["secret"]}', '{"token": "secret\\n"}']
)
def test_damaged_credentials_are_named_without_their_secret(tmp_path, content):
    (tmp_path / "dog.json").write_text(content)
    with pytest.raises(surefoot.InvalidArgument, match=r"dog\.json") as refusal:
        surefoot.connect(credentials=tmp_path / "dog.json")
    assert "secret" not in str(refusal.value).replace(str(tmp_path), "")


def test_a_web_proxy_is_not_used(server):
    environment = {**os.environ, "http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": "", "no_grpc_proxy": ""}
    code = f"import surefoot; surefoot.connect({server.address!r}, timeout=0).studies()"
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0
