"""Alembic's entry point. It runs on the connection that `migrate_database` provides."""

from alembic import context

from upstander_core.db.tables import Base

context.configure(
    context.config.attributes["connection"], target_metadata=Base.metadata, render_as_batch=True
)
context.run_migrations()
