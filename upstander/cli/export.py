"""`upstander export`: download reviewed incident clips from a running server."""

import shlex
from pathlib import Path
from typing import Annotated

import httpx
import typer

from upstander.client import ApiError, Client
from upstander_core.config.settings import load_settings
from upstander_core.schemas.errors import SetupError
from upstander_core.security.api_key import load_api_key


def export_decisions(
    folder: Annotated[Path, typer.Argument(help="A new or empty directory.")],
    url: Annotated[
        str | None, typer.Option(help="The server's URL. Default: the server on this machine.")
    ] = None,
) -> None:
    """Copy the clips that staff have confirmed or dismissed into a directory for `train`."""
    settings = load_settings()
    # The key that is stored in the local data directory must never be sent to another server.
    if not settings.api_key and (url or not settings.data_dir.exists()):
        raise SetupError("Set UPSTANDER_API_KEY to an admin's key.")
    server_url = url or settings.local_url
    try:
        with Client(server_url, load_api_key(settings)) as client:
            clip_count = client.export_decisions(folder)
    except (ApiError, httpx.TransportError) as error:
        raise SetupError(f"Nothing was exported from {server_url}: {error}") from error
    print(f"{clip_count} clips are in {folder}.")
    if clip_count:
        print(f"Next: upstander train {shlex.quote(str(folder))} --adapt")
