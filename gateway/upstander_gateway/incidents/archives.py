"""Build the incident export and the training export as streamed ZIP archives."""

import csv
import hashlib
import io
import time
import zipfile
from collections.abc import Iterable, Iterator, Sequence

from fastapi.responses import StreamingResponse
from pydantic import TypeAdapter

from upstander_core.db.tables import IncidentRow
from upstander_core.media.byte_sink import ByteSink
from upstander_core.schemas.incident import Incident
from upstander_core.storage.blobs import BlobStore
from upstander_gateway.footage.serving import FOOTAGE_HEADERS, read_chunks
from upstander_gateway.footage.viewings import Viewing

# A path within the archive, and the chunks of that file's content.
ArchiveEntry = tuple[str, Iterable[bytes]]


def build_zip_response(file_stem: str, entries: Iterable[ArchiveEntry]) -> StreamingResponse:
    headers = FOOTAGE_HEADERS | {"Content-Disposition": f'attachment; filename="{file_stem}.zip"'}
    return StreamingResponse(_stream_zip(entries), headers=headers, media_type="application/zip")


def _stream_zip(entries: Iterable[ArchiveEntry]) -> Iterator[bytes]:
    """Yield a ZIP archive of `entries`, plus a SHA256SUMS file for `sha256sum --check`."""
    checksums = ""
    with zipfile.ZipFile(sink := ByteSink(), "w") as archive:
        for path, chunks in entries:
            digest = hashlib.sha256()
            with archive.open(zipfile.ZipInfo(path, time.localtime()[:6]), "w") as member:
                for chunk in chunks:
                    member.write(chunk)
                    digest.update(chunk)
                    yield sink.drain_bytes()
            checksums += f"{digest.hexdigest()}  {path}\n"
        archive.writestr("SHA256SUMS", checksums)
    yield sink.drain_bytes()


def build_metadata_entries(incident: Incident, viewings: list[Viewing]) -> list[ArchiveEntry]:
    return [
        ("incident.json", [incident.model_dump_json(indent=2).encode()]),
        ("viewings.json", [TypeAdapter(list[Viewing]).dump_json(viewings, indent=2)]),
    ]


def generate_training_entries(
    blobs: BlobStore, decided_rows: Sequence[IncidentRow]
) -> Iterator[ArchiveEntry]:
    """Yield the clip of each incident in `decided_rows`, then manifest.csv.

    The manifest contains no user-supplied text, which a spreadsheet could evaluate as a formula.
    """
    manifest, set_name = io.StringIO(), time.strftime("site-%Y-%m-%d")
    writer = csv.writer(manifest)
    writer.writerow(["path", "label", "set", "group", "start_s", "end_s"])
    for row in decided_rows:
        try:
            file = blobs.get_blob(row.clip_blob or "").open("rb")
        except FileNotFoundError:  # Retention deleted the clip during the export.
            continue
        label = "violent" if row.decision == "confirmed" else "nonviolent"
        path = f"{label}/{row.id}.mp4"
        yield path, read_chunks(file)
        # The interval keeps training from labelling a clip's non-violent margins as violent.
        interval = _format_fight_interval(row) if label == "violent" else []
        writer.writerow([path, label, set_name, _format_group_name(row), *interval])
    yield "manifest.csv", [manifest.getvalue().encode()]


def _format_fight_interval(row: IncidentRow) -> list[str]:
    """Return the incident's start and end, in seconds from the start of its clip."""
    clip_started_at = row.clip_started_at or 0
    return [f"{timestamp - clip_started_at:.2f}" for timestamp in (row.started_at, row.ended_at)]


def _format_group_name(row: IncidentRow) -> str:
    """Return the manifest's `group`, which is equal for clips that may show the same scene."""
    if row.source == "camera":
        return f"camera-{row.camera_id}-hour-{int(row.started_at // 3600)}"
    return f"file-{row.analysis_id or row.id}"
