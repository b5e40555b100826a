"""A typed client for the HTTP API of an Upstander server."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Self, TypeVar
from urllib.parse import quote
from zipfile import ZipFile

import httpx
from pydantic import ValidationError
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_before_delay

from upstander_core.schemas.analysis import Analysis, Status
from upstander_core.schemas.api import CreatedWebhook, Delivery, EventType, Page, Problem, Webhook
from upstander_core.schemas.camera import Camera
from upstander_core.schemas.incident import Incident

_LONG_POLL_S = 30.0
_Item = TypeVar("_Item")


class ApiError(Exception):
    """The server rejected a request. docs/api.md lists the error codes."""

    def __init__(
        self, status: int, code: str, detail: str, retry_after_s: int | None = None
    ) -> None:
        super().__init__(f"{detail} ({status} {code})")
        self.status, self.code, self.detail = status, code, detail
        self.retry_after_s = retry_after_s


class Client:
    def __init__(self, url: str = "http://127.0.0.1:8000", api_key: str | None = None) -> None:
        """Create a client. `api_key` defaults to the variable `UPSTANDER_API_KEY`."""
        key = api_key or os.environ.get("UPSTANDER_API_KEY")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=10 * _LONG_POLL_S)

    def submit(
        self,
        path: str | os.PathLike[str],
        *,
        camera: str | None = None,
        reference: str | None = None,
        recorded_at: datetime | None = None,
        idempotency_key: str | None = None,
        timeout_s: float = 3600,
    ) -> Analysis:
        """Upload a file and return the queued analysis. Retry a full queue for `timeout_s`."""
        fields = _serialize_fields(camera=camera, reference=reference, recorded_at=recorded_at)
        headers = _serialize_fields(**{"Idempotency-Key": idempotency_key})

        def upload_file() -> httpx.Response:
            with Path(path).open("rb") as file:
                return self._send_request(
                    "POST", "analyses", files={"file": file}, data=fields, headers=headers
                )

        retrying = Retrying(
            retry=retry_if_exception(_is_queue_full),
            wait=_get_retry_after_s,
            stop=stop_before_delay(timeout_s),
            reraise=True,
        )
        return Analysis.model_validate_json(retrying(upload_file).content)

    def analyze(
        self,
        path: str | os.PathLike[str],
        *,
        camera: str | None = None,
        reference: str | None = None,
        recorded_at: datetime | None = None,
        timeout_s: float = 3600,
    ) -> Analysis:
        """Upload a file and wait until its analysis is done or has failed."""
        deadline = time.monotonic() + timeout_s
        analysis = self.submit(
            path, camera=camera, reference=reference, recorded_at=recorded_at, timeout_s=timeout_s
        )
        return self.wait(analysis.id, deadline - time.monotonic())

    def wait(self, analysis_id: str, timeout_s: float = 3600) -> Analysis:
        """Poll until the analysis is done or has failed. Raise TimeoutError after `timeout_s`."""
        deadline = time.monotonic() + timeout_s
        while True:
            remaining_s = max(0, deadline - time.monotonic())
            analysis = self.get(analysis_id, min(_LONG_POLL_S, remaining_s))
            if analysis.ended:
                return analysis
            if time.monotonic() >= deadline:
                raise TimeoutError(f"Analysis {analysis_id} is still {analysis.status}.")

    def get(self, analysis_id: str, wait_s: float = 0) -> Analysis:
        response = self._send_request("GET", "analyses", analysis_id, params={"wait": wait_s})
        return Analysis.model_validate_json(response.content)

    def analyses(
        self,
        *,
        camera: str | None = None,
        reference: str | None = None,
        status: Status | None = None,
        violent: bool | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Iterator[Analysis]:
        """Iterate over the matching analyses, newest first and without their windows."""
        filters = _serialize_fields(
            camera=camera,
            reference=reference,
            status=status,
            violent=violent,
            since=since,
            until=until,
        )
        return self._iterate_pages(Page[Analysis], "analyses", filters=filters)

    def delete(self, analysis_id: str) -> None:
        self._send_request("DELETE", "analyses", analysis_id)

    def add_webhook(self, url: str, events: Sequence[EventType] | None = None) -> CreatedWebhook:
        body = {"url": url} if events is None else {"url": url, "events": list(events)}
        return CreatedWebhook.model_validate_json(
            self._send_request("POST", "webhooks", json=body).content
        )

    def webhooks(self) -> Iterator[Webhook]:
        return self._iterate_pages(Page[Webhook], "webhooks")

    def deliveries(self, webhook_id: str) -> Iterator[Delivery]:
        return self._iterate_pages(Page[Delivery], "webhooks", webhook_id, "deliveries")

    def delete_webhook(self, webhook_id: str) -> None:
        self._send_request("DELETE", "webhooks", webhook_id)

    def add_camera(self, name: str, url: str, **options: object) -> Camera:
        """Add a camera. docs/cameras.md lists the options."""
        body = {"name": name, "url": url, **options}
        return Camera.model_validate_json(self._send_request("POST", "cameras", json=body).content)

    def cameras(self) -> Iterator[Camera]:
        return self._iterate_pages(Page[Camera], "cameras")

    def change_camera(self, camera_id: str, **changes: object) -> Camera:
        response = self._send_request("PATCH", "cameras", camera_id, json=changes)
        return Camera.model_validate_json(response.content)

    def delete_camera(self, camera_id: str) -> None:
        self._send_request("DELETE", "cameras", camera_id)

    def incidents(self, **filters: str | datetime | None) -> Iterator[Incident]:
        """Iterate over the matching incidents, newest first. docs/api.md lists the filters."""
        return self._iterate_pages(
            Page[Incident], "incidents", filters=_serialize_fields(**filters)
        )

    def incident(self, incident_id: str) -> Incident:
        return Incident.model_validate_json(
            self._send_request("GET", "incidents", incident_id).content
        )

    def review(self, incident_id: str, **changes: object) -> Incident:
        """Update any of the fields `acknowledged`, `decision`, `held` and `note`."""
        response = self._send_request("PATCH", "incidents", incident_id, json=changes)
        return Incident.model_validate_json(response.content)

    def incident_clip(self, incident_id: str) -> bytes:
        return self._send_request("GET", "incidents", incident_id, "clip").content

    def export_decisions(self, folder: str | os.PathLike[str]) -> int:
        """Download the reviewed clips into a new or empty directory. Return the clip count."""
        output_directory = Path(folder)
        output_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(output_directory.iterdir()):
            raise FileExistsError(
                f"{output_directory} is not empty, and an export never overwrites files."
            )
        response = self._send_request("GET", "decisions", "export", stream=True)
        with closing(response), TemporaryFile(dir=output_directory) as file:
            file.writelines(response.iter_bytes())
            with ZipFile(file) as archive:
                archive.extractall(output_directory)
                return sum(name.endswith(".mp4") for name in archive.namelist())

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _iterate_pages(
        self, page_type: type[Page[_Item]], *path: str, filters: dict[str, str] | None = None
    ) -> Iterator[_Item]:
        query = dict(filters or {})
        while True:
            page = page_type.model_validate_json(
                self._send_request("GET", *path, params=query).content
            )
            yield from page.items
            if page.next is None:
                return
            query["cursor"] = page.next

    def _send_request(
        self, method: str, *path: str, stream: bool = False, **options: Any
    ) -> httpx.Response:
        url = "/v1/" + "/".join(quote(part, safe="").replace(".", "%2E") for part in path)
        response = self._http.send(self._http.build_request(method, url, **options), stream=stream)
        if response.is_success:
            return response
        try:
            problem = Problem.model_validate_json(response.read())
        except ValidationError:
            raise ApiError(response.status_code, "http_error", response.reason_phrase) from None
        retry_after = response.headers.get("Retry-After", "")
        retry_after_s = int(retry_after) if retry_after.isdecimal() else None
        raise ApiError(problem.status, problem.code, problem.detail, retry_after_s)


def _is_queue_full(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.code == "queue_full"


def _get_retry_after_s(state: RetryCallState) -> float:
    """Return the delay that the server requested in the Retry-After header, or 0."""
    error = state.outcome.exception() if state.outcome else None
    return (error.retry_after_s or 0) if isinstance(error, ApiError) else 0


def _serialize_fields(**values: str | bool | datetime | None) -> dict[str, str]:
    """Convert each value to a string, and omit those that are None."""
    return {
        name: value.isoformat() if isinstance(value, datetime) else str(value)
        for name, value in values.items()
        if value is not None
    }
