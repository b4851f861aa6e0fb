"""Runs the dashboard in a process of its own, so that drawing pages never holds up a robot's call."""

import json
import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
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
        url, error = json.loads(child.stdout.readline() or '[null, "the dashboard failed to start"]')
        if error:
            raise surefoot.Error(error)
        yield url


def _main() -> None:
    from surefoot_apps.dashboard import Dashboard

    logging.basicConfig(format=LOG_FORMAT)
    fields, host, port, tls = json.loads(sys.stdin.readline())
    credentials = surefoot.Credentials(**fields)
    try:
        with Dashboard(credentials.address, host=host, port=port, credentials=credentials, tls=tls) as running:
            print(json.dumps([running.url, None]), flush=True)
            sys.stdin.read()
    except surefoot.Error as error:
        print(json.dumps([None, str(error)]), flush=True)


if __name__ == "__main__":
    _main()
