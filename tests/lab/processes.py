"""Running commands, and watching the processes that a test has started."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

SUREFOOT = str(Path(sys.executable).with_name("surefoot"))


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
