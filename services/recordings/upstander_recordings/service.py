"""Combines clip extraction, previews and retention so that none of them waits for another.

Clips and previews each have their own slot and decoder process, and each retention task has its
own thread. The process runs no inference.
"""

from upstander_core.runtime.backend import Backend
from upstander_core.runtime.service_group import ServiceGroup
from upstander_recordings.clip_service import ClipService
from upstander_recordings.preview_service import PreviewService
from upstander_recordings.retention import start_retention_tasks


def start_recordings_service(backend: Backend) -> ServiceGroup:
    """Start the retention tasks, and return the services whose tasks the worker runs."""
    services = ServiceGroup(ClipService(backend), PreviewService(backend))
    start_retention_tasks(backend)
    return services
