"""The audit trail: append-only rows in a keyed hash chain, with signed checkpoints outside the database."""
