"""Buffers the last 30 s of a camera's stream in memory, and stores it only for an incident."""

import itertools
import threading
from collections.abc import Collection

from upstander_cameras.messages import RecordingChunk
from upstander_core.db.tables import IncidentRow
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.recording_chunks import store_recording_chunk
from upstander_core.schemas.incident import CLIP_MARGIN_S, MAX_CLIP_DURATION_S

_BUFFER_DURATION_S = 30.0


class Recorder:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._store_lock = backend, threading.Lock()
        # Each recording file is the list of its chunks.
        self._files: list[list[RecordingChunk]] = []
        # The number of chunks already stored, by incident id and then by `file_started_at`.
        self._stored_counts: dict[str, dict[float, int]] = {}

    def add_chunks(self, new_chunks: list[RecordingChunk]) -> None:
        """Append `new_chunks`, and evict the files that ended over `_BUFFER_DURATION_S` ago."""
        chunks = [*itertools.chain(*self._files), *new_chunks]
        groups = itertools.groupby(chunks, lambda chunk: chunk.file_started_at)
        files = [list(file_chunks) for _, file_chunks in groups]
        self._files = [
            file for file in files if file[-1].ended_at > chunks[-1].ended_at - _BUFFER_DURATION_S
        ]

    def store_footage(self, incidents: Collection[IncidentRow]) -> bool:
        """Store the new chunks for `incidents`, which are all those that still need footage.

        Return True if this call stored the first footage of any incident.
        """
        with self._store_lock:
            new_ids = [row.id for row in incidents if not self._stored_counts.get(row.id)]
            self._stored_counts = {row.id: self._stored_counts.get(row.id, {}) for row in incidents}
            for row in incidents:
                self._store_new_chunks(row, self._stored_counts[row.id])
            return any(self._stored_counts[incident_id] for incident_id in new_ids)

    def _store_new_chunks(self, incident: IncidentRow, stored_counts: dict[float, int]) -> None:
        for file in self._files:
            started_at, ended_at = file[0].file_started_at, file[-1].ended_at
            data = b"".join(chunk.data for chunk in file[stored_counts.get(started_at, 0) :])
            overlaps_clip = (
                ended_at > incident.started_at - CLIP_MARGIN_S
                and started_at - incident.started_at < MAX_CLIP_DURATION_S
            )
            if data and overlaps_clip:
                store_recording_chunk(self._backend, incident.id, data, started_at, ended_at)
                stored_counts[started_at] = len(file)
