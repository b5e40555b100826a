"""Checks the disk, the database, the broker and the blob store."""

import io
import shutil
import uuid
from collections.abc import Iterator

from sqlalchemy.exc import DBAPIError

from upstander.doctor.finding import Finding
from upstander_core.config.settings import Settings
from upstander_core.db import schema
from upstander_core.db.database import Database, format_database_error
from upstander_core.runtime.backend import Backend
from upstander_core.schemas.errors import SetupError, StorageError


def check_storage(backend: Backend) -> Iterator[Finding]:
    yield _check_disk(backend.settings)
    yield _check_database(backend.database)
    # Only the services of `serve` have the URL of its private Redis. /readyz checks that broker.
    if backend.settings.broker_url:
        advice = "Check Redis and UPSTANDER_BROKER_URL."
        yield Finding.from_error("broker", backend.broker.get_health_error(), advice)
    yield Finding.from_error(
        "blobs",
        _get_blob_round_trip_error(backend),
        advice="Check UPSTANDER_BLOB_URL, the bucket and its keys, or the directory's owner.",
        ok_detail="A file was stored, read and deleted.",
    )


def _check_disk(settings: Settings) -> Finding:
    free_bytes = shutil.disk_usage(settings.data_dir).free
    summary = f"{free_bytes / 1e9:.1f} GB are free in {settings.data_dir}"
    advice = "Free disk space, or lower UPSTANDER_RETENTION_HOURS."
    if free_bytes < settings.min_free_bytes:
        return Finding.from_error("disk", f"{summary}, so uploads are rejected", advice)
    if free_bytes < settings.min_free_bytes + 2 * settings.max_size_bytes:
        detail = f"{summary}, too little for an upload of the maximum size. {advice}"
        return Finding(check="disk", status="warning", detail=detail)
    return Finding(check="disk", status="ok", detail=f"{summary}.")


def _check_database(database: Database) -> Finding:
    try:
        revision = schema.get_stored_revision(database)
    except DBAPIError as error:
        advice = "Check the database server and UPSTANDER_DATABASE_URL."
        return Finding.from_error("database", format_database_error(error), advice)
    except SetupError as error:
        return Finding.from_error("database", str(error))
    if revision == schema.REVISION:
        return Finding(check="database", status="ok", detail=f"At version {revision}.")
    problem = f"is at version {revision}, not {schema.REVISION}" if revision else "has no tables"
    return Finding.from_error("database", f"The database {problem}", "Run `upstander migrate`.")


def _get_blob_round_trip_error(backend: Backend) -> str | None:
    """Store, read and delete a test blob. Return the error message, or None on success."""
    blob_name, expected_content = uuid.uuid4().hex, b"upstander doctor"
    try:
        if health_error := backend.blobs.get_health_error():
            return health_error
        backend.blobs.put_blob(blob_name, io.BytesIO(expected_content))
        with backend.blobs.get_blob(blob_name).open("rb") as file:
            actual_content = file.read()
        backend.blobs.delete_blob(blob_name)
    except (OSError, SetupError, StorageError) as error:
        return str(error)
    return None if actual_content == expected_content else "A stored file was read back corrupted"
