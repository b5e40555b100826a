"""The liveness and readiness probes."""

from fastapi import APIRouter

from upstander_core.db import heartbeats
from upstander_gateway.dependencies import BackendDep
from upstander_gateway.problems import ProblemError, declare_error_responses

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """Report that the gateway process is running."""
    return {"status": "ok"}


@router.get("/readyz", responses=declare_error_responses(503))
def ready(backend: BackendDep) -> dict[str, str]:
    """Report whether an upload would be analysed now, and its incidents' clips extracted."""
    unavailable = [component for component, error in backend.get_health_errors().items() if error]
    if "database" not in unavailable:
        with backend.database.begin_read() as session:
            worker_counts = heartbeats.count_live_workers(session)
            expected_services = heartbeats.list_expected_services(session, backend.settings)
        # An upload does not need the cameras service.
        unavailable += [
            service
            for service in expected_services
            if service != "cameras" and not worker_counts[service]
        ]
    if unavailable:
        raise ProblemError(503, "not_ready", f"Waiting for: {', '.join(unavailable)}.")
    return {"status": "ready"}
