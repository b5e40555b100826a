"""Add `fused_probability` to the video windows of analyses stored before release 0.4.0.

The unrounded scores that fusion used are not stored, so each window gets its own `probability`.
That value is exact if no audio was fused with the window, and an approximation otherwise.
Only `analyses.document` contains windows: summaries and webhook bodies omit them.
"""

import json

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

# The document of a four-hour recording is about 2 MB.
_BATCH_SIZE = 25
_ANALYSES = sa.table("analyses", sa.column("number", sa.BigInteger), sa.column("document", sa.Text))


def upgrade() -> None:
    connection = op.get_bind()
    batch_query = sa.select(_ANALYSES).order_by(_ANALYSES.c.number).limit(_BATCH_SIZE)
    rows = connection.execute(batch_query).all()
    while rows:
        for number, document in rows:
            if new_document := _backfill_document(document):
                connection.execute(
                    sa.update(_ANALYSES).filter_by(number=number).values(document=new_document)
                )
        rows = connection.execute(batch_query.where(_ANALYSES.c.number > rows[-1].number)).all()


def _backfill_document(document: str) -> str | None:
    """Return the updated JSON, or None if no window lacks `fused_probability`."""
    analysis = json.loads(document)
    evidence = analysis.get("evidence")
    windows = (evidence["video"].get("windows") or []) if evidence else []
    incomplete_windows = [window for window in windows if window.get("fused_probability") is None]
    if not incomplete_windows:
        return None
    for window in incomplete_windows:
        window["fused_probability"] = window["probability"]
    return json.dumps(analysis, ensure_ascii=False, separators=(",", ":"))
