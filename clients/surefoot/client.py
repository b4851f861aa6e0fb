"""The way in: a connection to one server, and its studies."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from google.protobuf.message import Message

from surefoot import _checks as check
from surefoot.connection import DEFAULT_PORT, Connection
from surefoot.courier import Courier
from surefoot.credentials import Credentials
from surefoot.definition import Definition
from surefoot.leases import LeaseKeeper
from surefoot.outbox import Outbox, default_folder
from surefoot.space import Parameter
from surefoot.study import Study
from surefoot_api.v1 import surefoot_pb2 as pb


def connect(
    address: str | None = None,
    *,
    credentials: str | os.PathLike[str] | Credentials | None = None,
    timeout: float | None = None,
    outbox: str | os.PathLike[str] | bool = True,
) -> Client:
    """Returns a client at once; the first call makes the connection.

    address: HOST:PORT. Else SUREFOOT_ADDRESS, else the one in the credentials, else localhost:7741.
    credentials: a file from `surefoot token create`. Else SUREFOOT_CREDENTIALS, else none.
    timeout: for how many seconds a call is repeated while the server is out of reach; `math.inf` never gives up.
        By default 10 until the server has answered once, and 300 from then on.
    outbox: the folder where results wait until they are acknowledged, or False for none. Else SUREFOOT_OUTBOX,
        else ~/.local/state/surefoot/outbox.
    """
    credentials = Credentials.find(credentials)
    if timeout is not None and not check.number("timeout", timeout) >= 0:
        raise check.wrong("timeout", timeout, "0 or more seconds")
    if not isinstance(outbox, (str, os.PathLike, bool)):
        raise check.wrong("outbox", outbox, "the path of a folder, or False")
    address = address or os.environ.get("SUREFOOT_ADDRESS") or credentials.address or f"localhost:{DEFAULT_PORT}"
    connection = Connection(check.text("address", address), credentials, timeout)
    return Client(connection, None if outbox is False else Outbox(default_folder() if outbox is True else outbox))


class Client:
    """Made by `connect`. Threads may share one; a forked process needs its own."""

    def __init__(self, connection: Connection, outbox: Outbox | None) -> None:
        self.address = connection.address
        self.connection = connection
        self.outbox = outbox
        self.courier = Courier(connection, outbox)
        self.leases = LeaseKeeper()

    def __repr__(self) -> str:
        return f"Client({self.address!r})"

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.leases.close()
        self.connection.close()

    def create_study(
        self,
        name: str,
        parameters: Mapping[str, Parameter],
        *,
        maximize: str | None = None,
        minimize: str | None = None,
        unit: str = "",
        start: Mapping[str, Any] | None = None,
        budget: int | None = None,
        seed: int | None = None,
        noisy: bool = True,
        constraints: Sequence[str] = (),
        limits: Sequence[str] = (),
        max_risk: float | None = None,
        max_step: Mapping[str, float] | None = None,
        context: Mapping[str, Parameter] | None = None,
        drift: bool = False,
        learn_from: Sequence[str] = (),
        kernel: str | None = None,
        acquisition: str | None = None,
        margin: float = 0.0,
        mcmc: bool = False,
        fixed: Mapping[str, Any] | None = None,
    ) -> Study:
        """Creates a study. If it exists, and has ever had this definition, returns it as it is now.

        maximize, minimize: the name of the objective; give one of them. `unit` is its unit, for display.
        start: settings known to work. They are tried first, and the search steps out from them.
        budget: how many trials may be completed or infeasible.
        seed: with the same results in the same order, gives the same suggestions.
        noisy: whether the same settings can give different results. If not, none are suggested twice.
        constraints: linear inequalities that every suggestion obeys, such as "a + b <= 1".
        limits: bounds on other metrics that the recommendation must meet, such as "power <= 20".
        max_risk: the chance of an infeasible trial that you accept. An estimate, never a guarantee.
        max_step: by parameter, how far a suggestion may lie from settings that have worked.
        context: things that are measured but not chosen, declared like parameters.
        drift: the thing being tuned may change unannounced.
        learn_from: names of earlier studies to learn from.
        kernel, acquisition, margin, mcmc: the search's own settings, which seldom need changing.
        fixed: parameters held at one value.
        """
        keywords = {key: value for key, value in locals().items() if key not in ("self", "name") and value is not None}
        definition = Definition(**{**keywords, "parameters": parameters})
        request = pb.CreateStudyRequest(name=check.text("name", name), definition=definition.encode())
        return Study(self, self.call("CreateStudy", request))

    def study(self, name: str | None = None, *, id: str | None = None) -> Study:
        """Finds a study by its name, or by its permanent id, which also finds a deleted one."""
        key = {"name": check.text("name", name)} if id is None else {"study_id": check.text("id", id)}
        return Study(self, self.call("GetStudy", pb.GetStudyRequest(**key)))

    def studies(self, *, deleted: bool = False) -> list[Study]:
        """All studies by name or, with `deleted`, those that can be restored."""
        request = pb.ListStudiesRequest(deleted=check.flag("deleted", deleted))
        studies: list[Study] = []
        while True:
            response = self.call("ListStudies", request)
            studies += [Study(self, message) for message in response.studies]
            if not response.next_page_token:
                return studies
            request.page_token = response.next_page_token

    def flush(self) -> int:
        """Sends the results that wait in the outbox for this server, as `suggest` does. Returns how many arrived."""
        return self.courier.flush()

    def call(self, method: str, request: Message) -> Any:
        """Makes any call of the contract by its name, with this client's retries and errors."""
        return self.connection.call(method, request)
