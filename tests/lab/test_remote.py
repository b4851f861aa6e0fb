"""A robot on another host, with the server's default settings."""

import json
import subprocess
import sys

import pytest

from tests.lab.network import network
from tests.processes import SUREFOOT, surefoot_command, wait_until

pytestmark = pytest.mark.system

VISIT = """
import http.client, json, ssl, sys
context = ssl.create_default_context(cadata=json.load(open(sys.argv[1]))["certificate"])
context.check_hostname = False
connection = http.client.HTTPSConnection(sys.argv[2], 7742, context=context)
connection.request("GET", "/")
print(connection.getresponse().status)
"""


def test_one_file_is_all_that_a_robot_needs(tmp_path):
    db, file, log = tmp_path / "lab.db", tmp_path / "dog-1.json", tmp_path / "log"
    with network("server", "robot") as hosts, log.open("w") as output:
        host, on_robot = hosts["server"], hosts["robot"].prefix
        command = [*host.prefix, SUREFOOT, "serve", "--db", db, "--host", "0.0.0.0", "--ray", "off"]
        with subprocess.Popen(command, stdout=output, stderr=output) as server:
            try:
                wait_until(lambda: "Dashboard: https://" in log.read_text())
                surefoot_command("token", "create", "dog-1", "--db", db, "--address", host.address, cwd=tmp_path)

                def lists(*options, clock=()):
                    return surefoot_command("list", "--json", *options, prefix=[*on_robot, *clock]).stdout == "[]\n"

                assert lists("--credentials", file)
                assert not lists("--address", host.address)
                for date in ("1970-01-02", "2099-01-01"):
                    assert lists("--credentials", file, clock=["faketime", "--exclude-monotonic", date])

                anonymous = tmp_path / "anonymous.json"
                anonymous.write_text(json.dumps(json.loads(file.read_text()) | {"token": None}))
                assert "needs a token" in surefoot_command("list", "--credentials", anonymous, prefix=on_robot).stderr
                visit = subprocess.check_output([*on_robot, sys.executable, "-c", VISIT, file, host.address], text=True)
                assert visit == "401\n"

                moved = host.move_to("192.0.2.99")
                assert lists("--credentials", file, "--address", moved.address)
            finally:
                server.terminate()
    assert server.returncode == 0
