"""Reads a database's schema revision, and migrates it to the current one."""

import logging

from sqlalchemy import func, inspect, select, text
from sqlalchemy.exc import DBAPIError
from tenacity import RetryCallState, Retrying, retry_if_exception_type, retry_if_result, wait_fixed

from upstander_core.db.database import TRANSIENT_DATABASE_ERRORS, Database, format_database_error
from upstander_core.schemas.errors import SetupError

# The latest revision in migrations/versions. It is a constant because most images lack Alembic.
REVISION = "0004"
_MIGRATION_LOCK_ID = 0x7570_7374
_POLL_INTERVAL_S = 2

logger = logging.getLogger(__name__)


def get_stored_revision(database: Database) -> str | None:
    """Return the revision, or None if there are no tables. Reject that of a later release."""
    with database.begin_read() as session:
        if not inspect(session.connection()).has_table("alembic_version"):
            return None
        revision: str | None = session.scalar(text("SELECT version_num FROM alembic_version"))
    if revision and revision > REVISION:
        raise SetupError(
            f"The database is at version {revision}, from a later release than this ({REVISION})."
            " Run that release, or restore the backup from before the upgrade."
        )
    return revision


def migrate_database(database: Database) -> None:
    """Apply all pending migrations in one transaction. Concurrent calls are safe."""
    from alembic import command, config

    alembic_config = config.Config()
    alembic_config.set_main_option("script_location", f"{__package__}:migrations")
    try:
        get_stored_revision(database)
        with database.begin_write() as session:
            if database.engine.dialect.name == "postgresql":
                session.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK_ID)))
            alembic_config.attributes["connection"] = session.connection()
            command.upgrade(alembic_config, "head")
    except DBAPIError as error:
        raise SetupError(
            f"The database cannot be migrated: {format_database_error(error)}"
        ) from error


def _log_retry(state: RetryCallState) -> None:
    if state.outcome and isinstance(error := state.outcome.exception(), Exception):
        logger.warning("Waiting for the database: %s", format_database_error(error))
    else:
        logger.warning("Waiting for `upstander migrate`")


def wait_for_migration(database: Database) -> None:
    """Block until the database is reachable and at `REVISION`.

    A service may start before the database does, and before the migration has run.
    """
    retrying = Retrying(
        retry=retry_if_exception_type(TRANSIENT_DATABASE_ERRORS)
        | retry_if_result(lambda revision: revision != REVISION),
        wait=wait_fixed(_POLL_INTERVAL_S),
        before_sleep=_log_retry,
    )
    retrying(get_stored_revision, database)
