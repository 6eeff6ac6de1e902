"""The Celery app and the thin tasks that join `node`, `models` and `db`."""
