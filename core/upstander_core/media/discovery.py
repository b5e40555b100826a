"""Finds the recordings in a directory."""

from pathlib import Path

# A denylist, because recorders use non-standard extensions, and skipping a recording is worse than
# trying to decode another type of file.
_NON_MEDIA_EXTENSIONS = frozenset(
    [
        ".txt",
        ".md",
        ".csv",
        ".tsv",
        ".json",
        ".xml",
        ".html",
        ".log",
        ".ini",
        ".db",
        ".pdf",
        ".doc",
        ".docx",
        ".xls",
        ".xlsx",
        ".srt",
        ".vtt",
        ".jpg",
        ".jpeg",
        ".png",
        ".bmp",
        ".webp",
        ".heic",
        ".thm",
        ".aae",
        ".zip",
        ".exe",
        ".dll",
        ".lnk",
    ]
)


def find_recordings(directory: Path) -> list[Path]:
    """List the recordings under `directory` recursively, sorted, excluding hidden files."""
    return sorted(
        path
        for path in directory.rglob("*")
        if path.is_file()
        and path.suffix.lower() not in _NON_MEDIA_EXTENSIONS
        and not any(part.startswith(".") for part in path.relative_to(directory).parts)
    )
