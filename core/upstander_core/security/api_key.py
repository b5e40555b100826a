"""Generates API keys, and loads the installation's own key."""

import os
import secrets
from contextlib import suppress
from tempfile import NamedTemporaryFile

from upstander_core.config.settings import Settings
from upstander_core.schemas.errors import SetupError


def generate_api_key() -> str:
    return f"ups_{secrets.token_urlsafe(24)}"


def load_api_key(settings: Settings) -> str:
    """Return the configured key, or the one in the data directory, generating it if missing."""
    if settings.api_key:
        return settings.api_key.get_secret_value()
    path = settings.data_dir / "api-key"
    if not path.exists():
        # Creating the link is atomic, and only its owner can read the temporary file.
        with NamedTemporaryFile("w", dir=settings.data_dir) as file, suppress(FileExistsError):
            print(generate_api_key(), file=file, flush=True)
            os.link(file.name, path)
    if key := path.read_text(encoding="utf-8-sig").strip():
        return key
    raise SetupError(f"{path} is empty. Delete it, and a new key will be generated.")
