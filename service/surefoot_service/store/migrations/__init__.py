"""Alembic's scripts: one in `versions` for each change to the tables."""
