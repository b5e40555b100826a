"""The entry point of the alerts service."""

from upstander_alerts import watchdog
from upstander_alerts.service import AlertsService
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.periodic import start_periodic_task, start_retention_task
from upstander_core.runtime.process import run_worker


def _create_service(backend: Backend) -> AlertsService:
    service = AlertsService(backend)
    start_retention_task(service.delete_expired_deliveries, service.delivery_retention_s)
    start_periodic_task(watchdog.Watchdog(backend).run_checks, watchdog.INTERVAL_S)
    return service


run_worker("alerts", _create_service)
