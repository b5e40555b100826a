"""Accept an upload: store the file, commit the analysis row, then wake the video service."""

import hashlib
import logging
from io import BufferedIOBase
from typing import BinaryIO, cast

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from upstander_core.db import analyses
from upstander_core.db.tables import AnalysisRow
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.logs import bind_analysis_id
from upstander_core.schemas.analysis import Analysis
from upstander_gateway.access.caller import Caller
from upstander_gateway.problems import ProblemError

logger = logging.getLogger(__name__)


def store_upload(
    backend: Backend,
    analysis: Analysis,
    file: BinaryIO,
    caller: Caller,
    idempotency_key: str | None,
) -> Analysis:
    """Enqueue and return `analysis`, or return the analysis that `idempotency_key` created."""
    scoped_key = caller.scope_idempotency_key(idempotency_key)
    fingerprint = _compute_fingerprint(analysis, file) if scoped_key else None
    backend.blobs.put_blob(analysis.id, file)
    try:
        with backend.database.begin_write() as session:
            analyses.add_analysis(session, analysis, scoped_key, fingerprint, caller.key_id)
    except IntegrityError:
        backend.blobs.delete_blob(analysis.id)
        return _load_original_analysis(backend, scoped_key, fingerprint)
    with bind_analysis_id(analysis.id):
        logger.info("Accepted an upload")
        backend.broker.wake_service("video", analysis.id)
    return analysis


def _compute_fingerprint(analysis: Analysis, file: BinaryIO) -> str:
    """Hash the file and the form fields, to tell a retry from a reuse of the idempotency key."""
    digest = hashlib.file_digest(cast(BufferedIOBase, file), "sha256")
    digest.update(analysis.model_dump_json(include={"camera", "reference", "recorded_at"}).encode())
    return digest.hexdigest()


def _load_original_analysis(
    backend: Backend, scoped_key: str | None, fingerprint: str | None
) -> Analysis:
    query = select(AnalysisRow).filter_by(idempotency_key=scoped_key, fingerprint=fingerprint)
    with backend.database.begin_read() as session:
        if row := session.scalar(query):
            return analyses.load_analysis(row)
    raise ProblemError(
        422, "idempotency_key_reused", "This Idempotency-Key was used for a different upload."
    )
