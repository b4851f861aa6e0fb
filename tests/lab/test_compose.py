"""Runs the commands of docker-compose.yml as processes, each on a host of its own. It needs no Docker engine."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.lab.network import network
from tests.processes import Postgres, descendants, is_alive, ray_workers, surefoot_command, wait_until

pytestmark = pytest.mark.system

COMPOSE_FILE = Path(__file__).parents[2] / "docker-compose.yml"
SECRETS = {name: secrets.token_hex(32) for name in ("POSTGRES_PASSWORD", "RAY_AUTH_TOKEN")}
PATIENCE = 240


def compose_config(variables):
    program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    options = ["--file", COMPOSE_FILE, "--env-file", os.devnull, "--profile", "walker"]
    environment = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run([*program, *options, "config", "--format", "json"], env=environment, capture_output=True)


@pytest.fixture(scope="module")
def services():
    config = compose_config(SECRETS)
    assert config.returncode == 0, config.stderr
    return json.loads(config.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_there_is_no_default_secret(missing):
    config = compose_config({name: value for name, value in SECRETS.items() if name != missing})
    assert config.returncode != 0
    assert f"put a random {missing}".encode() in config.stderr


def test_only_the_service_faces_the_robots(services):
    assert [name for name, service in services.items() if "ports" in service] == ["service"]
    assert {name for name, service in services.items() if "robots" in service["networks"]} == {"service", "walker"}


class RemotePostgres(Postgres):
    """Stands in for the postgres image: on another host, and asking for a password."""

    def __init__(self, host, password):
        self._prefix = host.prefix
        super().__init__()
        self.port = 5432
        with (self.folder / "data" / "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet scram-sha-256\n")
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1,{host.address} -k ''", "--wait")
        statements = ["-c", f"ALTER USER surefoot PASSWORD '{password}'", "-c", "CREATE DATABASE surefoot"]
        self._run("psql", "-h", "127.0.0.1", "-U", "surefoot", "postgres", *statements)

    def _run(self, program, *arguments, check=True):
        command = [*self._prefix, "runuser", "-u", self._user, "--", self._programs / program, *arguments]
        subprocess.run(command, cwd=self.folder, capture_output=True, check=check)


class Stack:
    def __init__(self, services, hosts, folder):
        self.services, self.hosts, self.folder = services, hosts, folder

    def localized(self, text):
        """Addresses take the place of Docker's name service, and a folder that of its volumes."""
        text = re.sub(r"ray-head|(?<=@)database|^service(?=:)", lambda name: self.hosts[name[0]].address, text)
        return text.replace("/credentials/", f"{self.folder}/")

    def environment(self, service):
        own = {key: self.localized(value) for key, value in self.services[service].get("environment", {}).items()}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return {**os.environ, "PATH": path, "XDG_DATA_HOME": str(self.folder), **own}

    @contextmanager
    def up(self, service, *extra, host=None):
        host = host or service
        command = [*self.hosts[host].prefix, *map(self.localized, self.services[service]["command"]), *extra]
        with (
            (self.folder / f"{host}.log").open("a") as log,
            subprocess.Popen(command, env=self.environment(service), stdout=log, stderr=log) as process,
        ):
            try:
                yield process
            finally:
                process.terminate()

    def run(self, service, *extra):
        with self.up(service, *extra) as process:
            assert process.wait(PATIENCE) == 0, self.log(service)

    def is_healthy(self, service):
        form, *words = map(self.localized, self.services[service]["healthcheck"]["test"])
        command = [*self.hosts[service].prefix, *(words if form == "CMD" else ["sh", "-c", *words])]
        return subprocess.run(command, env=self.environment(service), capture_output=True).returncode == 0

    def log(self, host):
        return (self.folder / f"{host}.log").read_text()


def test_the_walker_learns_through_the_whole_stack(services, tmp_path):
    with network(*services, "second-worker") as hosts, ExitStack() as running:
        stack = Stack(services, hosts, tmp_path)
        running.push(RemotePostgres(hosts["database"], services["database"]["environment"]["POSTGRES_PASSWORD"]))
        assert stack.is_healthy("database")
        assert not stack.is_healthy("service")

        def start(name, ready, host=None):
            """One at a time: on two busy cores, Ray nodes that start together run out of time."""
            process = running.enter_context(stack.up(name, host=host))
            wait_until(lambda: ready in stack.log(host or name) or process.poll() is not None, PATIENCE)
            assert process.poll() is None, stack.log(host or name)
            return process

        head = start("ray-head", "Ray runtime started")
        nodes = [start("ray-worker", "Ray runtime started", host) for host in ("ray-worker", "second-worker")]
        service = start("service", "has 4 CPUs")
        assert stack.is_healthy("ray-head")
        assert stack.is_healthy("service")
        assert stack.is_healthy("ray-worker")

        stack.run("walker-token")
        stack.run("walker", "--trials", "20")
        assert "Recommended" in stack.log("walker")

        def from_the_walker(*arguments):
            return surefoot_command(*arguments, "--json", prefix=hosts["walker"].prefix)

        credentials = ("--credentials", tmp_path / "walker.json")
        nodes_used = set()

        def both_nodes_have_fitted():
            trial = json.loads(from_the_walker("ask", "bowl", *credentials).stdout)
            from_the_walker("tell", "bowl", trial["id"], trial["params"]["x"], *credentials).check_returncode()
            where = json.loads(from_the_walker("diagnostics", "bowl", *credentials).stdout)["fitted_on"]
            nodes_used.update(n.pid for n in nodes for w in ray_workers(n.pid) if f"ray worker {w.pid} " in where)
            return len(nodes_used) == 2

        (tmp_path / "bowl.toml").write_text('name = "bowl"\nmaximize = "y"\n[parameters]\nx = {low = 0.0, high = 1.0}')
        from_the_walker("create", tmp_path / "bowl.toml", *credentials).check_returncode()
        wait_until(both_nodes_have_fitted, PATIENCE)

        started = [process for parent in (service, head, *nodes) for process in descendants(parent.pid)]
    assert [process.returncode for process in (service, head, *nodes)] == [0, 0, 0, 0]
    wait_until(lambda: not any(map(is_alive, started)))
    token = json.loads((tmp_path / "walker.json").read_text())["token"]
    logs = "".join(log.read_text() for log in tmp_path.glob("*.log"))
    assert not [secret for secret in (token, *SECRETS.values()) if secret in logs]
