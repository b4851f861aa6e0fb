"""Nodes of a Ray cluster, set up as privately as the server's own Ray."""

import socket
from pathlib import Path

from surefoot_service.fitting.launch import OBJECT_STORE_BYTES, launched


def run_node(head: str, is_head: bool, cpus: int | None) -> int:
    """Run the head at HOST:PORT, or a node that joins it, until it ends. Returns its exit status."""
    host, port = split_address(head)
    if is_head:
        own_address = socket.gethostbyname(host)
        options = ["--head", f"--port={port}", "--include-dashboard=false"]
    else:
        own_address = address_towards(head)
        options = [f"--address={head}"]
    if cpus is not None:
        options.append(f"--num-cpus={cpus}")
    with launched(
        lambda home: start_arguments(home, own_address, "--block", *options), loopback=False, quiet=False
    ) as keeper:
        return keeper.wait()


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise ValueError(f'"{address}" is not the HOST:PORT of a Ray cluster\'s head, such as "10.0.0.5:6379"')
    return host, int(port)


def address_towards(head: str) -> str:
    """This host's address as the head sees it. Ray would guess the one with a route to the internet."""
    try:
        with socket.create_connection(split_address(head), timeout=5) as connection:
            return str(connection.getsockname()[0])
    except OSError as error:
        raise ConnectionError(f"cannot reach the Ray head at {head}: {error}") from None


def start_arguments(folder: Path, own_address: str, *options: str) -> list[str]:
    """Python's arguments for `ray start`, on ports that no other node on this host holds."""
    return [
        *("-m", "ray.scripts.scripts", "start", f"--node-ip-address={own_address}"),
        *(f"--temp-dir={folder}", "--disable-usage-stats"),
        *(f"--object-store-memory={OBJECT_STORE_BYTES}", "--num-gpus=0"),
        *("--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"),
        *options,
    ]
