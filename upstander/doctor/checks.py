"""Selects and runs the checks for a Compose installation or a local one."""

from collections.abc import Iterator

from upstander.doctor.cameras import check_cameras
from upstander.doctor.containers import check_containers
from upstander.doctor.finding import Finding
from upstander.doctor.models import check_models
from upstander.doctor.receivers import check_receivers
from upstander.doctor.services import check_gateway, check_upload_queue, check_workers
from upstander.doctor.storage import check_storage
from upstander_core.config.settings import Settings, load_settings
from upstander_core.db.database import SQLITE_FILE
from upstander_core.runtime.backend import Backend
from upstander_core.schemas.errors import SetupError


def run_checks(port: int | None, compose_project: str) -> Iterator[Finding]:
    container_findings = [] if port else check_containers(compose_project)
    yield from container_findings
    # The host's settings do not apply to containers, so the local checks would be misleading.
    if any(finding.status != "skipped" for finding in container_findings):
        return
    try:
        yield from _check_local_installation(load_settings(port=port))
    except (SetupError, OSError) as error:
        yield Finding.from_error("settings", str(error))


def _check_local_installation(settings: Settings) -> Iterator[Finding]:
    yield check_models(settings)
    if not settings.database_url and not (settings.data_dir / SQLITE_FILE).exists():
        advice = "Run `upstander serve`, or set UPSTANDER_DATA_DIR."
        yield Finding.from_error("database", f"There is no database in {settings.data_dir}", advice)
        return
    backend = Backend(settings)
    storage_findings = list(check_storage(backend))
    yield from storage_findings
    yield check_gateway(settings)
    if any((finding.check, finding.status) == ("database", "ok") for finding in storage_findings):
        with backend.database.begin_read() as session:
            findings = [
                *check_workers(session, settings),
                check_upload_queue(session, settings),
                *check_cameras(session),
                *check_receivers(session, settings),
            ]
        yield from findings
