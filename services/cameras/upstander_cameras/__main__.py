"""Entry point of the cameras service."""

from upstander_cameras.configured import sync_configured_cameras
from upstander_cameras.service import CamerasService
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.periodic import start_periodic_task
from upstander_core.runtime.process import run_worker


def _start_service(backend: Backend) -> CamerasService:
    sync_configured_cameras(backend)
    service = CamerasService(backend)
    start_periodic_task(service.store_incident_recordings, interval_s=0.5)
    return service


run_worker("cameras", _start_service, has_endless_tasks=True)
