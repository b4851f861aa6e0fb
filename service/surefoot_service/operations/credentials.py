"""Makes the one file that a robot needs."""

import re
import socket

from surefoot_service.rpc.tls import Identity, Trust, tls_folder
from surefoot_service.store import Store

DEFAULT_PORT = 7741


def credentials_for(store: Store, secret: str, address: str | None) -> dict[str, str | None]:
    """For the server as it last ran with TLS or, if it never has, as it will run by default."""
    folder = tls_folder(store)
    trust = Trust.published(folder) or Identity.own(folder).trust(f"{socket.gethostname()}:{DEFAULT_PORT}")
    if address:
        parts = re.fullmatch(r"(\[[\w:.%]+\]|[\w.-]+)(?::(\d{1,5}))?", address)
        if parts is None:
            raise ValueError(f"--address is {address!r}; give HOST or HOST:PORT, with an IPv6 host in [brackets]")
        address = f"{parts[1]}:{parts[2] or trust.address.rpartition(':')[2]}"
    return {
        "address": address or trust.address,
        "token": secret,
        "certificate": trust.certificate,
        "server_name": trust.server_name,
    }
