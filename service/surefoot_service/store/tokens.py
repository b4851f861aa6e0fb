"""Statements about tokens. Only a hash of each secret is stored."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, bindparam, delete, insert, select

from surefoot_service.store.tables import tokens


@dataclass(frozen=True)
class TokenRow:
    name: str
    role: str
    secret_hash: str
    create_time: float
    revoke_time: float | None = None


_BY_HASH = select(tokens).where(tokens.c.secret_hash == bindparam("hash"))


def with_hash(db: Connection, secret_hash: str) -> TokenRow | None:
    row = db.execute(_BY_HASH, {"hash": secret_hash}).first()
    return None if row is None else TokenRow(*row)


def by_name(db: Connection) -> dict[str, TokenRow]:
    return {row.name: TokenRow(*row) for row in db.execute(select(tokens).order_by(tokens.c.name))}


def save(db: Connection, token: TokenRow) -> None:
    """Takes the place of any token of the same name."""
    db.execute(delete(tokens).where(tokens.c.name == token.name))
    db.execute(insert(tokens), asdict(token))
