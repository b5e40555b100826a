"""Upgrades stored data to the current release, for `upstander migrate` and `upstander serve`."""

import sys
from pathlib import Path

from upstander_core.db import schema
from upstander_core.runtime.backend import Backend
from upstander_ml.heads.migration import migrate_heads


def migrate_installation(backend: Backend) -> None:
    """Upgrade the database, and then the head files in UPSTANDER_HEADS_DIR, if it is set."""
    schema.migrate_database(backend.database)
    if heads_dir := backend.settings.heads_dir:
        _migrate_heads_directory(heads_dir)


def _migrate_heads_directory(heads_dir: Path) -> None:
    # All containers of an installation get the same settings, but often only the video and audio
    # containers mount this directory. The migration job must still succeed.
    if not heads_dir.is_dir():
        print(
            f"No heads were checked: UPSTANDER_HEADS_DIR ({heads_dir}) is not a directory here.",
            file=sys.stderr,
        )
        return
    for path in migrate_heads(heads_dir):
        print(f"Rewrote {path} in the current head format, and kept a .bak copy.", flush=True)
