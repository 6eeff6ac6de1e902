"""The record: tables, migrations, job state and the audit trail."""
