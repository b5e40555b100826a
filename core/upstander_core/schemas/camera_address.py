"""Validates camera URLs, and redacts their credentials for display."""

import re
from urllib.parse import urlsplit

from upstander_core.schemas.errors import URL_ADVICE

REDACTED = "***"


def validate_camera_url(url: str) -> str:
    """Return `url` normalised, or raise `ValueError` if it is not a well-formed RTSP URL.

    Other schemes are rejected because they could name a local file. Error messages never quote
    `url`, because it may contain a password.
    """
    scheme, _, remainder = url.strip().partition("://")
    if scheme.lower() not in ("rtsp", "rtsps"):
        raise ValueError("a camera's address begins with rtsp:// or rtsps://")
    url = f"{scheme.lower()}://{remainder}"
    if f"{REDACTED}@" in remainder or remainder.endswith(REDACTED):
        raise ValueError(f"enter the whole address, with the hidden text in place of {REDACTED}")
    if not _is_well_formed(url):
        raise ValueError(f"this is not a camera's address. {URL_ADVICE}")
    return url


def _is_well_formed(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    # After a / or # in a password, the remainder of the password would be parsed as the path.
    is_ambiguous = url.count("@") != parts.netloc.count("@")
    return has_host and not is_ambiguous and re.fullmatch("[!-~]+", url) is not None


def redact_camera_url(url: str) -> str:
    """Hide the credentials and all parameters, in which some cameras take the password."""
    parts = urlsplit(url)
    credentials, _, host = parts.netloc.rpartition("@")
    path = url.removeprefix(f"{parts.scheme}://{parts.netloc}")
    path = re.sub(r"[?#;].*|[^/?#;]*(=|%3[dD]).*", REDACTED, path)
    if parts.password:
        path = path.replace(parts.password, REDACTED)
    return f"{parts.scheme}://{f'{REDACTED}@' if credentials else ''}{host}{path}"
