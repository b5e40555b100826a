"""Rewrites head files from earlier releases in the current format, without changing their scores.

The gateway image runs this module, so it must import neither NumPy nor torch. Detector names and
sizes are literals, because each migration converts between two fixed formats.
"""

import itertools
import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from upstander_core.schemas.errors import SetupError
from upstander_core.storage.atomic_write import write_atomically

_Document = dict[str, Any]

_WHISPER_2_FEATURE_COUNT = 3840


def migrate_heads(heads_dir: Path) -> list[Path]:
    """Rewrite each outdated head in `heads_dir` atomically, and return the rewritten paths.

    The original is first copied to `NAME.bak`, or to `NAME.bak2` and so on if that file exists.
    Nothing is written if no head is outdated. A file that is not a head is left unchanged, for
    `load_head` to report.
    """
    rewritten = []
    for path in (heads_dir / name for name in _MIGRATIONS):
        try:
            if _migrate_file(path):
                rewritten.append(path)
        except OSError as error:
            raise SetupError(
                f"The head {path} cannot be migrated: {error.strerror or error}. Run"
                f" `upstander migrate` once with read and write access to {heads_dir}."
            ) from error
    return rewritten


def needs_migration(path: Path) -> bool:
    """Return whether `path` is a readable head that `migrate_heads` would rewrite."""
    try:
        return path.name in _MIGRATIONS and bool(_convert_content(path.name, path.read_bytes()))
    except OSError:
        return False


def _migrate_xclip_document(document: _Document) -> _Document:
    """Relabel an xclip-1 head, and add neutral prompts to a head that has none.

    xclip-1 was fitted on views of 8 frames, which the encoder embeds in the same space as the
    views of xclip-2. Adapting an xclip-1 head produced an xclip-2 head without prompts.
    """
    if document.get("detector") not in ("xclip-1", "xclip-2"):
        return document
    # With one all-zero prompt for each label, the prompt margin is exactly 0.
    neutral_prompts = [
        {"text": "", "violent": violent, "bias": 0.0, "weights": [0.0] * len(document["weights"])}
        for violent in (True, False)
    ]
    return document | {"detector": "xclip-2", "prompts": document.get("prompts") or neutral_prompts}


def _migrate_whisper_document(document: _Document) -> _Document:
    """Relabel and zero-pad a whisper-1 head, and add an empty hidden layer if there is none."""
    if document.get("detector") not in ("whisper-1", "whisper-2"):
        return document
    weights = document["weights"]
    if document["detector"] == "whisper-1":
        # The features of whisper-1 are a prefix of those of whisper-2.
        weights = weights + [0.0] * (_WHISPER_2_FEATURE_COUNT - len(weights))
    hidden_layer = {
        name: document.get(name, [])
        for name in ("hidden_weights", "hidden_biases", "hidden_outputs")
    }
    return document | {"detector": "whisper-2", "weights": weights} | hidden_layer


_MIGRATIONS: dict[str, Callable[[_Document], _Document]] = {
    "xclip.json": _migrate_xclip_document,
    "whisper.json": _migrate_whisper_document,
}


def _convert_content(file_name: str, content: bytes) -> bytes | None:
    """Return `content` in the current format, or None if it is up to date or is not a head."""
    try:
        document = json.loads(content)
    except ValueError:
        return None
    if not isinstance(document, dict) or not isinstance(document.get("weights"), list):
        return None
    migrated = _MIGRATIONS[file_name](document)
    if migrated == document:
        return None
    return json.dumps(migrated, separators=(",", ":")).encode() + b"\n"


def _migrate_file(path: Path) -> bool:
    """Rewrite `path` if it is outdated, and return whether it was."""
    if not path.is_file():
        return False
    original = path.read_bytes()
    migrated = _convert_content(path.name, original)
    if migrated is None:
        return False
    _write_backup(path, original)
    with write_atomically(path) as temporary_path:
        _write_with_permissions(temporary_path, migrated, permissions_from=path)
    return True


def _write_backup(path: Path, content: bytes) -> None:
    """Store `content` under the first unused backup name, unless a backup already contains it."""
    for suffix in itertools.chain([""], itertools.count(2)):
        backup_path = path.with_name(f"{path.name}.bak{suffix}")
        try:
            backup_path.touch(exist_ok=False)
        except FileExistsError:
            if backup_path.is_file() and backup_path.read_bytes() == content:
                return
            continue
        try:
            _write_with_permissions(backup_path, content, permissions_from=path)
        except OSError:
            backup_path.unlink()
            raise
        return


def _write_with_permissions(path: Path, content: bytes, permissions_from: Path) -> None:
    """Write `content` to disk, with the mode and, if allowed, the owner of `permissions_from`."""
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    status = permissions_from.stat()
    # Only root can change a file's owner. Any user can select one of their own groups.
    for user_id, group_id in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.chown(path, user_id, group_id)
    shutil.copymode(permissions_from, path)
