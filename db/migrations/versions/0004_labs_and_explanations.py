"""Laboratory results, and Grad-CAM pictures."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    texts = ("patient_id", "issuer", "birth_date", "test", "bound", "order_number")
    op.create_table(
        "labs",
        sa.Column("id", ID, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
        sa.Column("value", sa.Double),
        sa.Column("amends", sa.Boolean, nullable=False),
        sa.Column("taken_at", TIME, nullable=False),
        sa.Column("reported_at", TIME, nullable=False),
    )
    op.create_index("ix_labs_patient_id", "labs", ["patient_id"])
    op.create_index("ix_labs_taken_at", "labs", ["taken_at"])
    op.create_table(
        "explanations",
        sa.Column("image_id", ID, sa.ForeignKey("images.id", name="fk_explanations_image_id"), primary_key=True),
        sa.Column("finding", ID, primary_key=True),
        sa.Column("asked_at", TIME, nullable=False),
        sa.Column("picture", sa.LargeBinary),
        sa.Column("error", sa.Text),
    )
