"""Blob names: `<analysis id>` for an upload, and `<incident id>.<suffix>` for an incident."""

import re
import secrets

CLIPS_PREFIX = "clips"


def is_analysis_id(name: str) -> bool:
    return re.fullmatch("[0-9a-f]{32}", name) is not None


def is_blob_name(name: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{32}(\.[0-9a-f]{16})?", name) is not None


def generate_incident_blob_name(incident_id: str) -> str:
    return f"{incident_id}.{secrets.token_hex(8)}"


def parse_incident_id(name: str) -> str | None:
    """Return the id of the incident that owns the blob, or None if the blob is an upload."""
    incident_id, dot, _ = name.partition(".")
    return incident_id if dot else None
