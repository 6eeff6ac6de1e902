"""Forwarding of the audit trail to a hospital's audit repository."""
