"""Sends uploads to a cluster while injecting faults, then checks the delivery guarantees."""

import itertools
import json
import time
from collections import Counter, defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import get_args

import httpx
import standardwebhooks

from tests.faults.injection import Fault
from tests.support.clips import get_playable_duration, make_ball_scene, write_clip
from tests.support.cluster import API_KEY, AUTH_HEADERS
from tests.support.crashing_video_service import CRASH_MARKER
from tests.support.waiting import wait_until
from upstander import Client
from upstander_core.schemas.api import AnalysisEventType
from upstander_core.schemas.incident import UNFINISHED_FOOTAGE

# The name and reference of the poison message: the clip that crashes the video service.
_POISON = "poison"
_BURST_SIZE = 5
# Long enough that transcoding is still in progress when the recordings service is killed.
_REPORTED_DURATION_S = 60


@dataclass
class Upload:
    reference: str
    clip_name: str
    sent_at: float
    analysis_id: str


@dataclass
class Recovery:
    """The recovery from one fault. Times are measured from its injection.

    `resumed_s` ends at the first event for an upload sent after the injection. `caught_up_s` ends
    when every upload sent before the injection also has an event.
    """

    fault_name: str
    leased_job_count: int
    resumed_s: float
    caught_up_s: float


class FaultTrial:
    def __init__(self, cluster, receiver, clips):
        self._cluster, self._receiver = cluster, receiver
        self._client = Client(cluster.gateway_url, API_KEY)
        self._http = httpx.Client(headers=AUTH_HEADERS, timeout=60)
        self._expected_verdicts = {
            clip.name: _extract_verdict(self._client.analyze(clip, timeout_s=120)) for clip in clips
        }
        self._webhook = self._client.add_webhook(receiver.url, get_args(AnalysisEventType))
        self._clip_contents = {clip.name: clip.read_bytes() for clip in clips}
        self._clip_names = list(self._clip_contents)
        self._clip_contents[_POISON] = clips[0].read_bytes() + CRASH_MARKER
        self._reported_clip = write_clip(
            cluster.directory / "reported.avi",
            make_ball_scene(),
            _REPORTED_DURATION_S,
            codec="mpeg4",
        )
        self.uploads, self._injections = [], {}

    def run_uploads(self, upload_count, faults, fault_interval_s, poison_interval_s):
        """Upload at a constant rate, with a burst before each fault so that it interrupts work.

        The poison clip is the first fault, and `poison_interval_s` is an extra delay after it.
        """
        started_at = time.monotonic()
        duration_s = poison_interval_s + fault_interval_s * (len(faults) + 1)
        offsets_s = [1] + [
            poison_interval_s + fault_interval_s * (index + 1) for index in range(len(faults))
        ]
        poison = Fault("A clip crashes its worker", lambda: self._upload_clip(_POISON, _POISON))
        faults = [poison, *faults]
        # The poison clip and the last upload are neither in a burst nor at the constant rate.
        steady_count = upload_count - 2 - _BURST_SIZE * len(faults)
        upload_indices = itertools.count()

        def upload_next_clip(offset_s=0):
            _sleep_until(started_at + offset_s)
            index = next(upload_indices)
            self._upload_clip(str(index), self._clip_names[index % len(self._clip_names)])

        with ThreadPoolExecutor(64) as steady_pool, ThreadPoolExecutor(64) as burst_pool:
            futures = [
                steady_pool.submit(upload_next_clip, duration_s * index / steady_count)
                for index in range(steady_count)
            ]
            for fault, offset_s in zip(faults, offsets_s, strict=True):
                _sleep_until(started_at + offset_s)
                futures += [burst_pool.submit(upload_next_clip) for _ in range(_BURST_SIZE)]
                self._inject_fault(fault)
            # A fault that was injected late still needs an upload after it.
            self._upload_clip("last", self._clip_names[0])
            for future in futures:
                future.result()
        analysis_ids = {upload.analysis_id for upload in self.uploads}
        wait_until(lambda: self._get_first_event_times().keys() >= analysis_ids, 180)
        wait_until(self._has_delivered_all_events)
        wait_until(self._has_finished_all_clips, 180)

    def check_invariants(self):
        """Assert that the faults changed no result, and return the event count by type."""
        analyses = [analysis for analysis in self._client.analyses() if analysis.camera == "trial"]
        self._check_analyses(analyses)
        self._check_incidents(analyses)
        return self._check_events(analyses)

    def list_recoveries(self):
        event_times = self._get_first_event_times()
        timings = [
            (upload.sent_at, event_times[upload.analysis_id])
            for upload in self.uploads
            if upload.clip_name != _POISON
        ]
        for fault_name, (injected_at, leased_job_count) in self._injections.items():
            resumed_at = min(event_at for sent_at, event_at in timings if sent_at > injected_at)
            earlier_times = [event_at for sent_at, event_at in timings if sent_at <= injected_at]
            caught_up_at = max(resumed_at, *earlier_times)
            yield Recovery(
                fault_name, leased_job_count, resumed_at - injected_at, caught_up_at - injected_at
            )

    def _check_analyses(self, analyses):
        """Assert that each upload has one analysis, with the same verdict as without faults."""
        assert sorted((analysis.reference, analysis.id) for analysis in analyses) == sorted(
            (upload.reference, upload.analysis_id) for upload in self.uploads
        )
        clip_names = {upload.analysis_id: upload.clip_name for upload in self.uploads}
        for analysis in analyses:
            clip_name = clip_names[analysis.id]
            if clip_name == _POISON:
                assert (analysis.status, analysis.error.code) == ("failed", "worker_crashed")
            else:
                assert _extract_verdict(analysis) == self._expected_verdicts[clip_name], analysis

    def _check_incidents(self, analyses):
        """Assert that each violent analysis has one incident, and each incident a playable clip."""
        incidents = self._client.incidents(camera="trial")
        assert sorted(incident.analysis_id for incident in incidents) == sorted(
            analysis.id for analysis in analyses if analysis.violent
        )
        for incident in list(self._client.incidents()):
            assert incident.footage == "ready", incident
            duration_s = get_playable_duration(self._client.incident_clip(incident.id))
            if incident.source == "reported":
                assert abs(duration_s - _REPORTED_DURATION_S) < 1, incident

    def _check_events(self, analyses):
        """Assert that exactly the expected events arrived, each signed and with one webhook ID."""
        webhook_ids = defaultdict(set)
        for body, headers in self._receiver.requests:
            assert self._compute_signature(body, headers) == headers["webhook-signature"]
            event = json.loads(body)
            webhook_ids[event["data"]["id"], event["type"]].add(headers["webhook-id"])
        expected_id_counts = {
            (analysis.id, event_type): 1
            for analysis in analyses
            for event_type in _list_expected_event_types(analysis)
        }
        assert {key: len(ids) for key, ids in webhook_ids.items()} == expected_id_counts
        return Counter(event_type for _, event_type in webhook_ids)

    def _inject_fault(self, fault):
        timeout_s = 3
        if fault.busy_service == "recordings":
            # Only violent uploads produce clip jobs. A reported incident always produces one.
            self._post_with_retry("/v1/incidents", files={"file": self._reported_clip.read_bytes()})
            timeout_s = 30
        leased_job_count = self._wait_until_busy(fault.busy_service, timeout_s)
        self._injections[fault.name] = time.monotonic(), leased_job_count
        fault.inject()

    def _wait_until_busy(self, service, timeout_s):
        """Return the number of tasks that `service` has leased, or 0 after `timeout_s`."""
        deadline = time.monotonic() + timeout_s
        while (
            not (leased_job_count := self._cluster.count_leased_jobs(service))
            and time.monotonic() < deadline
        ):
            time.sleep(0.002)
        return leased_job_count

    def _upload_clip(self, reference, clip_name):
        sent_at = time.monotonic()
        response = self._post_with_retry(
            "/v1/analyses",
            files={"file": self._clip_contents[clip_name]},
            data={"camera": "trial", "reference": reference},
            headers={"Idempotency-Key": reference},
        )
        self.uploads.append(Upload(reference, clip_name, sent_at, response.json()["id"]))

    def _post_with_retry(self, path, **request_options):
        """Send the same request to each gateway in rotation until one of them accepts it."""
        deadline = time.monotonic() + 120
        urls = deque(self._cluster.urls["gateway"])
        urls.rotate(len(self.uploads))
        while True:
            assert time.monotonic() < deadline, f"No gateway accepted POST {path} within 120 s."
            try:
                response = self._http.post(urls[0] + path, **request_options)
            except httpx.TransportError:
                response = None
            if response is not None and response.status_code != 503:
                return response.raise_for_status()
            urls.rotate()
            time.sleep(0.5)

    def _compute_signature(self, body, headers):
        """Sign the request again, because `Webhook.verify` rejects one older than five minutes."""
        sent_at = datetime.fromtimestamp(int(headers["webhook-timestamp"]), UTC)
        return standardwebhooks.Webhook(self._webhook.secret).sign(
            headers["webhook-id"], sent_at, body
        )

    def _get_first_event_times(self):
        """Return the arrival time of the first event for each analysis ID."""
        receiver = self._receiver
        arrivals = list(zip(receiver.requests.copy(), receiver.arrival_times.copy(), strict=False))
        return {
            json.loads(body)["data"]["id"]: arrived_at
            for (body, _), arrived_at in reversed(arrivals)
        }

    def _has_delivered_all_events(self):
        deliveries = self._client.deliveries(self._webhook.id)
        return all(delivery.status == "delivered" for delivery in deliveries)

    def _has_finished_all_clips(self):
        incidents = self._client.incidents()
        return all(incident.footage not in UNFINISHED_FOOTAGE for incident in incidents)


def _extract_verdict(analysis):
    return analysis.copy_without_windows().model_dump(
        include={"status", "probability", "segments", "evidence", "warnings", "error"}
    )


def _list_expected_event_types(analysis):
    final_type = "analysis.completed" if analysis.status == "done" else "analysis.failed"
    return [final_type, "violence.detected"] if analysis.violent else [final_type]


def _sleep_until(monotonic_time):
    time.sleep(max(0, monotonic_time - time.monotonic()))
