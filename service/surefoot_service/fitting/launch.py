"""Starts processes that use Ray, so that Ray keeps to itself."""

import os
import site
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from surefoot_service.fitting import keeper

# Ray puts Unix sockets about 80 characters below its folder's parent, and their paths may not pass 103.
_LONGEST_PARENT = 20

# Histories pass through it one at a time, and Ray spills to disk what does not fit.
OBJECT_STORE_BYTES = 2**28

_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # A cluster's head sends one report even so. Nothing can listen on port 0.
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ROTATION_MAX_BYTES": str(2**22),
    "RAY_ROTATION_BACKUP_COUNT": "1",
    "RAY_gcs_rpc_server_reconnect_timeout_s": "5",
    "RAY_process_group_cleanup_enabled": "0",  # workers stay in the group that the keeper kills
    "RAY_worker_niceness": "10",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


@contextmanager
def launched(
    arguments: Callable[[Path], list[str]], *, loopback: bool, pass_fds: Sequence[int] = (), quiet: bool = True
) -> Iterator[subprocess.Popen[bytes]]:
    """Run Python with the arguments for its private folder, under a keeper. On leaving, all that it started is gone."""
    parent = tempfile.gettempdir()
    home = Path(tempfile.mkdtemp(prefix="surefoot-", dir=parent if len(parent) <= _LONGEST_PARENT else "/tmp"))
    # Without this file, Ray asks the clouds' metadata addresses where it is running.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    output = subprocess.DEVNULL if quiet else None
    with subprocess.Popen(
        [sys.executable, "-I", keeper.__file__, str(home), sys.executable, "-P", *arguments(home)],
        env=_environment(home, loopback),
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        pass_fds=pass_fds,
        process_group=0,  # out of reach of Ctrl-C, and of whatever kills the server's group
    ) as process:
        yield process


def _environment(home: Path, loopback: bool) -> dict[str, str]:
    private = {"HOME": str(home), "RAY_TMPDIR": str(home), "TMPDIR": str(home), "PYTHONUSERBASE": site.getuserbase()}
    environment = {**os.environ, **_SETTINGS, **private}
    if loopback:
        # Despite its name, this is what keeps Ray on loopback, on Linux too. The token keeps out other local users.
        environment |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "token"}
    elif (token := Path.home() / ".ray" / "auth_token").is_file():
        environment.setdefault("RAY_AUTH_TOKEN_PATH", str(token))
    return environment
