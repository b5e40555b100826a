"""Starts the fusion worker. Live windows have priority over uploads."""

from upstander_core.runtime.backend import Backend
from upstander_core.runtime.periodic import start_periodic_task
from upstander_core.runtime.priority import PriorityScheduler
from upstander_core.runtime.process import run_worker
from upstander_fusion.incidents.live import LiveFusionService
from upstander_fusion.service import FusionService


def _start_services(backend: Backend) -> PriorityScheduler:
    live_service = LiveFusionService(backend)
    start_periodic_task(live_service.close_expired_incidents, interval_s=1)
    return PriorityScheduler(live_service, FusionService(backend))


run_worker("fusion", _start_services)
