"""Commands for whoever runs the server. They work on its database directly, so they need no token of their own."""

import json
import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import surefoot
from surefoot_apps.cli.options import Json
from surefoot_apps.cli.output import print_json, print_table, say, tell_user, when

if TYPE_CHECKING:
    from surefoot_service.store import Store

Database = Annotated[
    str | None,
    typer.Option(
        "--db",
        metavar="URL",
        envvar="SUREFOOT_DB",
        help="A SQLite file, or a PostgreSQL URL. Default: ~/.local/share/surefoot/surefoot.db.",
    ),
]
TokenName = Annotated[str, typer.Argument(metavar="NAME", help="Whose token it is, such as dog-1.")]

token = typer.Typer(help="Make, list and revoke the tokens of remote robots and people.", no_args_is_help=True)


class Role(StrEnum):
    READ_ONLY = "read-only"
    WORKER = "worker"
    ADMIN = "admin"


@token.command()
def create(
    name: TokenName,
    role: Annotated[
        Role | None,
        typer.Option(help="A worker runs trials; an admin also edits and deletes. Default: as before, else worker."),
    ] = None,
    address: Annotated[
        str | None, typer.Option(metavar="HOST[:PORT]", help="Where the robot finds the server. Default: this host.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: NAME.json. `-` is standard output.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a token and a file of this name.")] = False,
    db: Database = None,
) -> None:
    """Make a token, and write the credentials file that is all that a robot needs."""
    from surefoot_service.files import private_file
    from surefoot_service.operations.credentials import credentials_for
    from surefoot_service.rpc.auth import create_token
    from surefoot_service.store import tokens

    output = output or Path(f"{name}.json")
    # One transaction, so that no token is made or replaced unless its file is written.
    with _opened(db, must_exist=replace) as store, store.writing() as transaction:
        old = tokens.by_name(transaction).get(name)
        role = role or (Role(old.role) if old else Role.WORKER)
        credentials = credentials_for(store, create_token(transaction, name, role.value, replacing=replace), address)
        if output == Path("-"):
            print_json(credentials)
        else:
            remedy = "add --replace, or choose another with --output"
            with _writing(output, remedy), private_file(output, replace=replace) as file:
                file.write_text(json.dumps(credentials, indent=2) + "\n")
    tell_user(f"Made the {role.value} token {name} in {store.name}, for the server at {credentials['address']}.")
    if output != Path("-"):
        tell_user(f"Copy {output} to the robot and keep it secret. Use it with --credentials, or SUREFOOT_CREDENTIALS.")


@token.command("list")
def list_(as_json: Json = False, db: Database = None) -> None:
    """List the tokens. Their secrets are not kept."""
    from surefoot_service.store import tokens

    with _opened(db) as store, store.reading() as transaction:
        rows = [(t.name, t.role, t.create_time, t.revoke_time) for t in tokens.by_name(transaction).values()]
    if as_json:
        print_json([dict(zip(("name", "role", "create_time", "revoke_time"), row, strict=True)) for row in rows])
    else:
        cells = [(name, role, when(made), when(revoked) if revoked else "") for name, role, made, revoked in rows]
        print_table(["Name", "Role", "Created", "Revoked"], cells)


@token.command()
def revoke(name: TokenName, db: Database = None) -> None:
    """Refuse a token, from its very next call."""
    from surefoot_service.rpc.auth import revoke_token

    with _opened(db) as store, store.writing() as transaction:
        revoke_token(transaction, name)
    say(f"Revoked {name}.")


def backup(file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file.")], db: Database = None) -> None:
    """Copy a SQLite database safely, even while the server runs."""
    from surefoot_service.store import default_database
    from surefoot_service.store.backup import back_up

    with _explained(), _writing(file, "choose a new name, so that no backup is lost"):
        back_up(db or default_database(), file)
    say(f"Backed up to {file} ({file.stat().st_size:,} bytes). To use it: surefoot serve --db {file}")


def node(
    address: Annotated[str, typer.Argument(metavar="HOST:PORT", help="The cluster's head.")],
    head: Annotated[bool, typer.Option("--head", help="Be the head, instead of joining it.")] = False,
    cpus: Annotated[int | None, typer.Option(min=0, help="How many to offer for fitting. Default: all.")] = None,
) -> None:
    """Run a node of a Ray cluster for `serve --ray HOST:PORT`, until Ctrl-C."""
    from surefoot_service.fitting import run_node

    with until_stopped(), _explained():
        run_node(address, head, cpus)
        raise surefoot.Error("the Ray node stopped; the lines above say why")


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM both end the block in good order."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


@contextmanager
def _opened(db: str | None, must_exist: bool = True) -> Iterator["Store"]:
    from surefoot_service.store import Store, default_database
    from surefoot_service.store.backup import existing_file

    db = db or default_database()
    with _explained():
        if must_exist:
            existing_file(db)
        with closing(Store(db, exclusive=False)) as store:
            yield store


@contextmanager
def _explained() -> Iterator[None]:
    from surefoot_service.store import CannotOpen, StoreUnavailable

    try:
        yield
    except ValueError as error:
        raise surefoot.InvalidArgument(str(error)) from None
    except (CannotOpen, StoreUnavailable, OSError) as error:
        raise surefoot.Error(str(error)) from None


@contextmanager
def _writing(file: Path, remedy: str) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise surefoot.AlreadyExists(f"{file} already exists; {remedy}") from None
    except OSError as error:
        raise surefoot.Error(f"cannot write {file}: {error.strerror}") from None
