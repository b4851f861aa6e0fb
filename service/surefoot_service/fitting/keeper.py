"""Runs a command in a private folder, and leaves no process or file behind, however it or its parent ends.

    python -I keeper.py FOLDER COMMAND...

The parent holds this process's standard input, and the system closes that even on kill -9. The keeper then kills the
command's process group and removes the folder. It is run as a script, to stay small: import only the standard library.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading


def keep(folder: str, command: list[str]) -> int:
    child = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, process_group=0, close_fds=False)

    def kill(*_: object) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)

    def kill_when_orphaned() -> None:
        os.read(0, 1)
        kill()

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, kill)
    threading.Thread(target=kill_when_orphaned, daemon=True).start()
    status = child.wait()
    kill()
    for _ in range(10):  # a dying process may still add a file
        shutil.rmtree(folder, ignore_errors=True)
    return status


if __name__ == "__main__":
    sys.exit(keep(sys.argv[1], sys.argv[2:]))
