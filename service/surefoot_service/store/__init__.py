"""Everything that is kept on disk. The same statements run on SQLite and PostgreSQL.

`Store` hands out transactions. The other modules hold the statements, which are built once, as functions that take
a transaction's connection.
"""

from surefoot_service.store.database import Store, StoreUnavailable, default_database
from surefoot_service.store.schema import CannotOpen

__all__ = ["CannotOpen", "Store", "StoreUnavailable", "default_database"]
