"""Alembic migrations. A file name starts with its four-digit revision, and `db.database` applies them at start."""
