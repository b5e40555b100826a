"""Database connections and transactions.

Never keep a transaction open during inference or an HTTP request.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url, select
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.orm import Session, sessionmaker

from upstander_core.config.settings import Settings
from upstander_core.db.tables import HeartbeatRow
from upstander_core.schemas.errors import URL_ADVICE, SetupError
from upstander_core.storage.outages import OutageTracker

# These cover a lost connection, a full disk, a deadlock and an exhausted connection pool.
TRANSIENT_DATABASE_ERRORS = (exc.OperationalError, exc.TimeoutError)
_POOL_SIZE = 5
SQLITE_FILE = "upstander.db"
_POSTGRESQL_DISK_FULL = "53100"

# Older SQLite versions can, in rare cases, corrupt a write-ahead log that has several writers.
_JOURNAL_MODE = "WAL" if sqlite3.sqlite_version_info >= (3, 51, 3) else "TRUNCATE"
# secure_delete: live video passes through a table, and must not remain in free pages.
_SQLITE_PRAGMAS = (
    "busy_timeout=30000",
    "foreign_keys=ON",
    "secure_delete=ON",
    f"journal_mode={_JOURNAL_MODE}",
)
# Without these timeouts, a connection to an unreachable host blocks for minutes.
_POSTGRESQL_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}

_Result = TypeVar("_Result")


class Database:
    def __init__(self, settings: Settings) -> None:
        self.outages = OutageTracker()
        try:
            self.engine = create_engine(
                _build_database_url(settings),
                pool_size=_POOL_SIZE,
                max_overflow=0,
                pool_pre_ping=True,
                hide_parameters=True,
            )
        except ValueError:
            # The original message quotes part of the URL, which may contain a password.
            raise SetupError(f"UPSTANDER_DATABASE_URL is not a URL. {URL_ADVICE}") from None
        except (exc.ArgumentError, ImportError) as error:
            raise SetupError(f"UPSTANDER_DATABASE_URL cannot be used: {error}") from error
        self._write_lock: AbstractContextManager[object] = nullcontext()
        if self.engine.dialect.name == "sqlite":
            _configure_sqlite(self.engine)
            # SQLite's busy handler sleeps and retries, so under load a writer can wait for seconds.
            self._write_lock = threading.Lock()
        elif self.engine.dialect.name == "postgresql":
            event.listen(self.engine, "connect", _set_idle_transaction_timeout)
        self._read_sessions = sessionmaker(self.engine, expire_on_commit=False)
        write_engine = self.engine.execution_options(is_write=True)
        self._write_sessions = sessionmaker(write_engine, expire_on_commit=False)

    def begin_read(self) -> AbstractContextManager[Session]:
        return self._read_sessions.begin()

    @contextmanager
    def begin_write(self) -> Iterator[Session]:
        with self._write_lock, self._write_sessions.begin() as session:
            yield session

    def run_with_retry(self, operation: Callable[[], _Result]) -> _Result:
        """Call `operation`, and retry it for as long as it raises a transient database error."""
        return self.outages.run_with_retry(
            operation,
            "database",
            is_outage=lambda error: isinstance(error, TRANSIENT_DATABASE_ERRORS),
            format_error=format_database_error,
        )

    def run_transaction_with_retry(
        self, operation: Callable[[Session], _Result], *, read_only: bool = False
    ) -> _Result:
        """Run the idempotent `operation` in a transaction, retrying during an outage."""

        def run_transaction() -> _Result:
            with self.begin_read() if read_only else self.begin_write() as session:
                return operation(session)

        return self.run_with_retry(run_transaction)

    def get_health_error(self) -> str | None:
        """Return the reason why the database is unavailable, or None if it is available."""
        try:
            with self.begin_read() as session:
                session.execute(select(HeartbeatRow.worker_id).limit(1))
        except (exc.DBAPIError, *TRANSIENT_DATABASE_ERRORS) as error:
            return format_database_error(error)
        return None


def format_database_error(error: BaseException) -> str:
    """Return the first line of the driver's message, which omits the SQL statement."""
    return str(error.orig if isinstance(error, exc.DBAPIError) else error).partition("\n")[0]


def is_disk_full(error: exc.OperationalError) -> bool:
    return (
        getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(error.orig, "sqlstate", None) == _POSTGRESQL_DISK_FULL
    )


def _build_database_url(settings: Settings) -> URL:
    if not settings.database_url:
        return URL.create("sqlite", database=str(settings.data_dir / SQLITE_FILE))
    url = make_url(settings.database_url.get_secret_value())
    # Hosting providers use both the postgres:// and the postgresql:// scheme.
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return url.set("postgresql+psycopg", query={**_POSTGRESQL_TIMEOUTS, **url.query})
    return url


def _set_idle_transaction_timeout(connection: DBAPIConnection, _: object) -> None:
    """Prevent a frozen or disconnected process from holding its row locks for hours."""
    connection.cursor().execute("SET idle_in_transaction_session_timeout = '15s'")
    connection.commit()


def _configure_sqlite(engine: Engine) -> None:
    @event.listens_for(engine, "connect")
    def apply_pragmas(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin_transaction(connection: Connection) -> None:
        # Taking the write lock before the first read prevents two workers from claiming one row.
        is_write = connection.get_execution_options().get("is_write")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if is_write else "BEGIN")
