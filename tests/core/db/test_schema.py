import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic import command, config
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydantic import ValidationError
from sqlalchemy import MetaData, delete, text

from tests.support.waiting import wait_until
from upstander import Analysis, Settings, SetupError
from upstander_core.db import analyses, schema
from upstander_core.db.database import SQLITE_FILE, Database
from upstander_core.db.tables import AnalysisRow, Base, WebhookRow
from upstander_core.runtime.backend import Backend

OLD_REVISIONS = ["0001", "0002", "0003"]
PLACEHOLDER_VALUES = {str: "x", float: 1.5, int: 7, bool: True, bytes: b"x"}


@pytest.fixture
def database(empty_stores):
    return Backend(Settings(**empty_stores)).database


def create_old_tables(database, revision):
    """Migrate an empty database to `revision`, and return its tables by name."""
    alembic_config = config.Config()
    alembic_config.set_main_option("script_location", "upstander_core.db:migrations")
    with database.begin_write() as session:
        alembic_config.attributes["connection"] = session.connection()
        command.upgrade(alembic_config, revision)
    (metadata := MetaData()).reflect(database.engine)
    return metadata.tables


def insert_row(session, table, **values):
    """Insert a row with `values`, and with a placeholder in every other column."""
    row = {
        column.name: values.get(column.name) or PLACEHOLDER_VALUES[column.type.python_type]
        for column in table.columns
    }
    session.execute(table.insert().values(row))


def read_rows(database, tables):
    """Return the rows of each non-empty table, in primary key order."""
    with database.begin_read() as session:
        rows_by_table = {
            name: session.execute(table.select().order_by(*table.primary_key)).all()
            for name, table in tables.items()
            if name != "alembic_version"
        }
    return {name: rows for name, rows in rows_by_table.items() if rows}


def build_document(*window_fields):
    """Build a stored analysis with one video window for each dictionary of extra fields."""
    video_windows = [
        {"start_s": 0.0, "end_s": 2.0, "probability": 0.1234 * (index + 1), "box": None} | fields
        for index, fields in enumerate(window_fields)
    ]
    audio_window = {"start_s": 0.0, "end_s": 2.0, "probability": 1e-06, "voice": True}
    evidence = {
        "video": {"status": "analysed", "windows": video_windows},
        "audio": {"status": "analysed", "windows": [audio_window]},
    }
    return {"status": "done", "file": 'Süd "1"\x00.mp4', "evidence": evidence}


def test_concurrent_migrations_create_the_declared_tables(empty_stores, database):
    variables = {f"UPSTANDER_{name.upper()}": str(value) for name, value in empty_stores.items()}
    arguments = [sys.executable, "-m", "upstander", "migrate"]
    processes = [subprocess.Popen(arguments, env=os.environ | variables) for _ in range(3)]
    assert [process.wait(60) for process in processes] == [0, 0, 0]
    assert schema.get_stored_revision(database) == schema.REVISION
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


@pytest.mark.parametrize("revision", OLD_REVISIONS)
def test_migration_preserves_rows_and_cascades(database, revision):
    tables = create_old_tables(database, revision)
    document = Analysis(id="x", camera="Flur Süd").model_dump_json()
    values = {"summary": document, "document": document, "events": ["analysis.completed"]}
    with database.begin_write() as session:
        for name in ("analyses", "jobs", "webhooks", "deliveries"):
            insert_row(session, tables[name], **values)
    rows_before = read_rows(database, tables)
    schema.migrate_database(database)
    assert read_rows(database, tables) == rows_before
    with database.begin_write() as session:
        assert analyses.load_analysis(AnalysisRow.find_by_id(session, "x")).camera == "Flur Süd"
        session.execute(delete(WebhookRow))
    assert set(rows_before) - set(read_rows(database, tables)) == {"webhooks", "deliveries"}


@pytest.mark.parametrize("revision", OLD_REVISIONS)
def test_migration_backfills_fused_probability(database, revision):
    tables = create_old_tables(database, revision)
    outdated = build_document({}, {"fused_probability": None}, {"fused_probability": 0.0})
    backfilled = build_document(*({"fused_probability": p} for p in (0.1234, 0.2468, 0.0)))
    audio_only = {"evidence": {"video": {"status": "absent"}, "audio": {"status": "silent"}}}
    with pytest.raises(ValidationError, match="fused_probability"):
        Analysis.model_validate(outdated)
    # There are enough rows for several batches, and their numbers have gaps.
    documents = [outdated, backfilled, audio_only, {"status": "failed", "evidence": None}] * 20
    with database.begin_write() as session:
        for index, document in enumerate(documents, start=1):
            unique_values = {"number": 3 * index, "id": str(index), "idempotency_key": str(index)}
            insert_row(session, tables["analyses"], document=json.dumps(document), **unique_values)
    rows_before = read_rows(database, tables)["analyses"]

    schema.migrate_database(database)

    rows_after = read_rows(database, tables)["analyses"]
    for document, before, after in zip(documents, rows_before, rows_after, strict=True):
        Analysis.model_validate_json(after.document)
        if document is outdated:
            assert json.loads(after.document) == backfilled
            assert after._asdict() == before._asdict() | {"document": after.document}
        else:
            assert after == before


def test_wait_for_migration_blocks_until_migrated(database):
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(schema.wait_for_migration, database)
        with pytest.raises(TimeoutError):
            future.result(timeout=0.3)
        schema.migrate_database(database)
        future.result(timeout=10)


def test_wait_for_migration_retries_through_an_outage_and_an_old_revision(tmp_path, caplog):
    # SQLite cannot open its file while a directory has that name.
    (tmp_path / SQLITE_FILE).mkdir()
    database = Database(Settings(data_dir=tmp_path))
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(schema.wait_for_migration, database)
        try:
            wait_until(lambda: "Waiting for the database: unable to open" in caplog.text)
        finally:
            (tmp_path / SQLITE_FILE).rmdir()
        try:
            create_old_tables(database, OLD_REVISIONS[-1])
            caplog.clear()
            wait_until(lambda: "Waiting for `upstander migrate`" in caplog.text)
        finally:
            schema.migrate_database(database)
        future.result(timeout=10)


@pytest.mark.parametrize("function", [schema.migrate_database, schema.wait_for_migration])
def test_revision_of_a_later_release_is_rejected(backend, function):
    with backend.database.begin_write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SetupError, match="later release"):
        function(backend.database)


def test_postgres_url_scheme_is_accepted(postgres, tmp_path):
    url = postgres.create_database().replace("postgresql:", "postgres:")
    database = Backend(Settings(data_dir=tmp_path, database_url=url)).database
    schema.migrate_database(database)
    assert database.get_health_error() is None
