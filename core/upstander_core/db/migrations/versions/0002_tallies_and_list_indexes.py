"""Counts for the metrics, and indexes that cover the filters of a list."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_FILTERS = ("status", "violent", "camera", "reference", "recorded_at", "created_at")


def upgrade() -> None:
    op.create_table(
        "tallies",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("total", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", "subject", name=op.f("pk_tallies")),
    )
    op.create_index("ix_analyses_by_number", "analyses", ["number", *_FILTERS])
    for first in _FILTERS[:4]:
        rest = [column for column in _FILTERS if column != first]
        op.drop_index(f"ix_analyses_{first}_number", "analyses")
        op.create_index(f"ix_analyses_by_{first}_number", "analyses", [first, "number", *rest])
