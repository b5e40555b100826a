"""Checks the containers of a Compose installation through the Docker Engine API."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast, get_args

from pydantic import TypeAdapter, ValidationError

from upstander.doctor.finding import Finding
from upstander_core.schemas.messages import ServiceName

if TYPE_CHECKING:
    from docker.models.containers import Container

_PROJECT_LABEL, _SERVICE_LABEL = "com.docker.compose.project", "com.docker.compose.service"
_ONE_SHOT_SERVICES = ("secrets", "migrate")
_LONG_RUNNING_SERVICES = ("postgres", "redis", "gateway", *get_args(ServiceName))
_RESTART_WARNING_THRESHOLD = 3


def check_containers(project: str) -> list[Finding]:
    """Check each container. Return one "skipped" finding if the engine or `project` is absent."""
    try:
        import docker
    except ModuleNotFoundError:
        return []
    try:
        labels: list[str] = [f"{_PROJECT_LABEL}={project}", "com.docker.compose.oneoff=False"]
        engine = docker.from_env(timeout=60)
        containers = engine.containers.list(
            all=True, filters={"label": labels}, ignore_removed=True
        )
        if containers:
            containers.sort(key=lambda container: container.name or "")
            return list(_check_project(containers))
        skip_reason = f"The Docker engine has no Compose project named {project}."
    except (docker.errors.DockerException, OSError):
        skip_reason = "No Docker engine is accessible to this user."
    return [Finding(check="containers", status="skipped", detail=skip_reason)]


def _check_project(containers: "list[Container]") -> Iterator[Finding]:
    yield from map(_check_container, containers)
    existing_services = {container.labels[_SERVICE_LABEL] for container in containers}
    for service in _LONG_RUNNING_SERVICES:
        if service not in existing_services:
            advice = "Run `docker compose up -d`."
            yield Finding.from_error(service, "The service has no container", advice)
    for container in containers:
        if container.labels[_SERVICE_LABEL] == "gateway" and container.status == "running":
            yield from _run_doctor_in_container(container)
            return


def _check_container(container: "Container") -> Finding:
    name, service = container.name or "", container.labels[_SERVICE_LABEL]
    state, restart_count = container.attrs["State"], container.attrs["RestartCount"]
    advice = f"Read `docker compose logs {service}`."
    if service in _ONE_SHOT_SERVICES and (container.status, state["ExitCode"]) == ("exited", 0):
        return Finding(check=name, status="ok", detail="Completed.")
    if container.status != "running":
        cause = "out of memory" if state["OOMKilled"] else f"exit status {state['ExitCode']}"
        return Finding.from_error(name, f"The status is {container.status} ({cause})", advice)
    if container.health == "unhealthy":
        return Finding.from_error(name, "The health check fails", advice)
    if container.health == "starting":
        detail = "Still starting. The first start downloads the models."
        return Finding(check=name, status="warning", detail=detail)
    if restart_count >= _RESTART_WARNING_THRESHOLD:
        detail = f"Restarted {restart_count} times. {advice}"
        return Finding(check=name, status="warning", detail=detail)
    return Finding(check=name, status="ok", detail="Running.")


def _run_doctor_in_container(gateway: "Container") -> list[Finding]:
    """Run the local checks in a container: the host has no credentials or route to the database."""
    output = cast(bytes, gateway.exec_run(["upstander", "doctor", "--json"], stderr=False).output)
    try:
        return TypeAdapter(list[Finding]).validate_json(output)
    except ValidationError:
        advice = "Run `docker compose exec gateway upstander doctor`."
        return [Finding.from_error("gateway", "The checks in its container did not run", advice)]
