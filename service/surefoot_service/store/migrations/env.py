"""Run by Alembic, inside the transaction that `schema.upgrade` opened."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
