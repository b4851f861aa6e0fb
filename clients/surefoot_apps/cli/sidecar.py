"""Runs the dashboard in a process of its own, so that drawing pages never holds up a robot's call."""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

import surefoot

LOG_FORMAT = "%(asctime)s %(levelname)s %(message)s"


@contextmanager
def dashboard_process(
    credentials: surefoot.Credentials, host: str, port: int, tls: tuple[Path, Path] | None
) -> Iterator[str]:
    """Yields its URL. The process ends when its standard input closes, which even kill -9 of this one brings about."""
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, process_group=0) as child:
        assert child.stdin and child.stdout
        print(json.dumps([asdict(credentials), host, port, tls], default=str), file=child.stdin, flush=True)
        try:
            url, error = json.loads(child.stdout.readline() or '[null, "the dashboard failed to start"]')
        except KeyboardInterrupt:
            child.terminate()
            raise
        if error:
            raise surefoot.Error(error)
        yield url


def _tell_parent(url: str | None, error: str | None) -> None:
    with suppress(BrokenPipeError):  # It may have been killed already.
        os.write(sys.stdout.fileno(), f"{json.dumps([url, error])}\n".encode())


def _main() -> None:
    from surefoot_apps.dashboard import Dashboard

    logging.basicConfig(format=LOG_FORMAT)
    fields, host, port, tls = json.loads(sys.stdin.readline())
    credentials = surefoot.Credentials(**fields)
    try:
        with Dashboard(credentials.address, host=host, port=port, credentials=credentials, tls=tls) as running:
            _tell_parent(running.url, None)
            sys.stdin.read()
    except surefoot.Error as error:
        _tell_parent(None, str(error))


if __name__ == "__main__":
    _main()
