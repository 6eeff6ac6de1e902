"""The console's accounts and logins, and radiologists' reviews."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
TIME = sa.DateTime(timezone=True)


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "users",
        sa.Column("name", sa.Text, primary_key=True),
        *_texts("full_name", "password_hash"),
        sa.Column("roles", sa.JSON, nullable=False),
        sa.Column("disabled", sa.Boolean, nullable=False),
    )
    op.create_table(
        "logins",
        sa.Column("token_hash", sa.Text, primary_key=True),
        sa.Column("user_name", sa.Text, sa.ForeignKey("users.name", name="fk_logins_user_name"), nullable=False),
        sa.Column("started_at", TIME, nullable=False),
        sa.Column("seen_at", TIME, nullable=False),
    )
    op.create_table(
        "login_attempts",
        sa.Column("id", ID, primary_key=True),
        *_texts("name_hash", "address"),
        sa.Column("at", TIME, nullable=False),
    )
    op.create_table(
        "reviews",
        sa.Column("id", ID, primary_key=True),
        sa.Column("study_id", ID, sa.ForeignKey("studies.id", name="fk_reviews_study_id"), nullable=False),
        *_texts("user_name", "full_name", "digest"),
        sa.Column("verifies", sa.Boolean, nullable=False),
        sa.Column("signed_at", TIME, nullable=False),
    )
    op.create_index("ix_reviews_study_id", "reviews", ["study_id"])
    op.create_table(
        "decisions",
        sa.Column("review_id", ID, sa.ForeignKey("reviews.id", name="fk_decisions_review_id"), primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("accepted", sa.Boolean, nullable=False),
        *_texts("kind", "model", "scanner"),
    )
