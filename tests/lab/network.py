"""Hosts of the tests' own: network namespaces on one switch, with no route to anywhere else. Needs root."""

import subprocess
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)


@dataclass(frozen=True)
class Host:
    namespace: str
    address: str

    @property
    def prefix(self):
        """Put this before a command to run it on the host."""
        return ["ip", "netns", "exec", self.namespace]

    def move_to(self, address):
        ip("-n", self.namespace, "address", "flush", "dev", "eth0")
        ip("-n", self.namespace, "address", "add", f"{address}/24", "dev", "eth0")
        return Host(self.namespace, address)


@contextmanager
def network(*names):
    """Yields a host for each name."""
    switch = f"surefoot-{uuid.uuid4().hex[:8]}"
    with ExitStack() as stack:

        def add_namespace(namespace):
            ip("netns", "add", namespace)
            stack.callback(ip, "netns", "delete", namespace)
            ip("-n", namespace, "link", "set", "lo", "up")

        add_namespace(switch)
        ip("-n", switch, "link", "add", "switch", "up", "type", "bridge")
        hosts = {}
        for number, name in enumerate(names, start=1):
            namespace, port = f"{switch}-{name}", f"port{number}"
            add_namespace(namespace)
            ip("-n", switch, "link", "add", port, "type", "veth", "peer", "name", "eth0", "netns", namespace)
            ip("-n", switch, "link", "set", port, "master", "switch", "up")
            ip("-n", namespace, "link", "set", "eth0", "up")
            hosts[name] = Host(namespace, "").move_to(f"192.0.2.{number}")
        yield hosts
