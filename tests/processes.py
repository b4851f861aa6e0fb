"""Real commands, servers and databases for tests. Each listens on loopback only, and is ended by its own process id."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

SUREFOOT = str(Path(sys.executable).with_name("surefoot"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    """Returns the first true value of `condition()`. The time limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def surefoot_command(*arguments, prefix=(), **options):
    command = [*prefix, SUREFOOT, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def descendants(pid, named=""):
    """The living descendants of a process whose names start with `named`."""
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if is_alive(process) and process.name().startswith(named):
                found.append(process)
    return found


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def ray_workers(pid):
    workers = []
    for process in descendants(pid, "ray::"):
        with suppress(psutil.NoSuchProcess):
            if "Agent" not in "".join(process.cmdline()):
                workers.append(process)
    return workers


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


class ServeProcess:
    """`surefoot serve` on free ports. After `kill` or `stop`, `start` brings it back on the same ones."""

    def __init__(self, db, *options, ray="off"):
        self.port, self.dashboard_port = free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.dashboard_url = f"http://127.0.0.1:{self.dashboard_port}"
        self.command = [
            *(SUREFOOT, "serve", "--db", db, "--ray", ray),
            *("--port", str(self.port), "--dashboard-port", str(self.dashboard_port), *options),
        ]
        self._log = tempfile.NamedTemporaryFile(suffix=".log")  # noqa: SIM115 (closed in __exit__)

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=self._log, stderr=subprocess.STDOUT)
        try:
            wait_until(self._is_listening)
        except BaseException:
            self.kill()
            raise

    def _is_listening(self):
        assert self.process.poll() is None, f"the server exited:\n{self.output}"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Sends SIGTERM, and returns the exit code."""
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.kill()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._log.close()


class Postgres:
    """A new PostgreSQL cluster from the system's binaries, in `parent` or the temporary folder."""

    def __init__(self, parent=None):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = debian[-1] if debian else shutil.which("initdb")
        assert initdb, "PostgreSQL is not installed: apt-get install postgresql"
        self._programs = Path(initdb).parent
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        self.folder = Path(tempfile.mkdtemp(prefix="surefoot-postgres-", dir=parent))
        self.port = free_port()
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-D", "data", "-U", "surefoot", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")

    def _run(self, program, *arguments, check=True):
        command = [self._programs / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self._user, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stdout + done.stderr

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options, "--wait")

    def stop(self):
        """Stops it as a crash would, without a checkpoint."""
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate", "--wait", check=False)

    def create_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "surefoot", name)
        return f"postgresql://surefoot@127.0.0.1:{self.port}/{name}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)
