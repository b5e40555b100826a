"""Each service in its own process, on PostgreSQL, S3 and Redis, as an operator deploys them."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from sqlalchemy import select

from tests.support.analyses import dump_reproducible_fields
from tests.support.clips import (
    get_playable_duration,
    make_ball_scene,
    make_intermittent_ball_scene,
    synthesize_voice,
    write_clip,
)
from tests.support.cluster import API_KEY, AUTH_HEADERS, REPLICATED_SERVICES, Cluster
from tests.support.metrics import fetch_metrics
from tests.support.ports import find_free_port
from tests.support.processes import Process
from tests.support.receiver import Receiver
from tests.support.waiting import wait_until
from upstander import Client
from upstander_core.db.tables import JobRow

ALERT_RULES_PATH = Path(__file__).parents[2] / "deploy" / "alert-rules.yml"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), "postgresql", drain_s=0) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def client(cluster):
    with Client(cluster.gateway_url, API_KEY) as client:
        yield client


@pytest.fixture(scope="module")
def clip(cluster):
    return write_clip(
        cluster.directory / "clip.mp4", make_ball_scene(), 4, audio=synthesize_voice(4)
    )


@pytest.fixture(scope="module")
def analysis(client, clip):
    """The analysis of `clip`, after its webhook event has been delivered."""
    with Receiver() as receiver:
        webhook = client.add_webhook(receiver.url, ["analysis.completed"])
        analysis = client.analyze(clip, timeout_s=90)
        wait_until(lambda: [d.status for d in client.deliveries(webhook.id)] == ["delivered"])
        client.delete_webhook(webhook.id)
    return analysis


def run_doctor(cluster, **settings):
    """Return the detail of each failed check, keyed by the name of the check."""
    port = cluster.gateway_url.rpartition(":")[2]
    result = subprocess.run(
        [sys.executable, "-m", "upstander", "doctor", "--json", "--port", port],
        env=cluster.build_environment(**settings),
        capture_output=True,
    )
    findings = json.loads(result.stdout)
    faults = {row["check"]: row["detail"] for row in findings if row["status"] == "fault"}
    assert result.returncode == bool(faults)
    return faults


def test_verdict_matches_local_analyzer(clip, analysis, analyzer):
    expected = analyzer.analyze(clip)
    assert dump_reproducible_fields(analysis) == dump_reproducible_fields(expected)


def test_services_log_analysis_id(cluster, analysis):
    # The recordings service has no task for an analysis without an incident.
    for service in set(REPLICATED_SERVICES) - {"recordings"}:
        wait_until(
            lambda service=service: any(
                (record["service"], record.get("analysis_id")) == (service, analysis.id)
                for record in cluster.read_log(service)
            ),
            timeout_s=5,
        )


def test_metrics_count_each_stage(cluster, analysis):
    def get_stage_counts():
        metrics = fetch_metrics(cluster.gateway_url, API_KEY)
        return {
            key[1]: count
            for key, count in metrics.items()
            if key[0] == "upstander_stage_seconds_count"
        }

    stages = ("plan", "video", "audio", "fusion", "analysis", "delivery")
    expected = dict.fromkeys(stages, 1) | {"window": 0, "cut": int(analysis.violent)}
    wait_until(lambda: get_stage_counts() == expected, timeout_s=10)
    # A delivery's duration and its outcome can be flushed by different heartbeats.
    delivered_key = "upstander_deliveries_total", "delivered"
    wait_until(
        lambda: fetch_metrics(cluster.gateway_url, API_KEY)[delivered_key] == 1, timeout_s=10
    )
    metrics = fetch_metrics(cluster.gateway_url, API_KEY)
    assert metrics["upstander_analyses_total", "violent" if analysis.violent else "calm"] == 1
    total_s, video_s = (
        metrics["upstander_stage_seconds_sum", stage] for stage in ("analysis", "video")
    )
    assert total_s > video_s > 0
    # upstander_camera_up needs a camera, so tests/faults/test_cameras.py checks it.
    names_in_rules = set(re.findall(r"upstander_\w+", ALERT_RULES_PATH.read_text()))
    assert names_in_rules - {key[0] for key in metrics} == {"upstander_camera_up"}


def test_doctor_passes_on_healthy_cluster(cluster, analysis):
    assert run_doctor(cluster) == {}


def test_doctor_reports_each_failed_component(cluster):
    unused_address = f"127.0.0.1:{find_free_port()}"
    faults = run_doctor(
        cluster,
        database_url=f"postgresql://upstander:hunter2@{unused_address}/x",
        broker_url=f"redis://:hunter2@{unused_address}",
        blob_url="s3://mistyped",
        fusion_rule="mistyped",
        min_free_bytes=2**60,
    )
    assert set(faults) == {"database", "broker", "blobs", "models", "disk"}
    assert "hunter2" not in str(faults)
    empty_database_url = cluster.postgres.create_database()
    assert "upstander migrate" in run_doctor(cluster, database_url=empty_database_url)["database"]


def test_sigterm_releases_leases_and_deletes_heartbeat(cluster, client, analyzer):
    clip = write_clip(cluster.directory / "long.mp4", make_intermittent_ball_scene(), 90)
    analysis = client.submit(clip)
    wait_until(lambda: client.get(analysis.id).progress > 0 and cluster.count_leased_jobs("video"))
    with cluster.restart_lock:
        assert cluster.stop_service("video", signal.SIGTERM) == [0]
        with cluster.database.begin_read() as session:
            unfinished_jobs = session.scalars(select(JobRow).filter_by(done=False)).all()
        assert {(job.attempts, job.leased_until) for job in unfinished_jobs} == {(0, 0)}
        metrics = fetch_metrics(cluster.gateway_url, API_KEY)
        assert metrics["upstander_workers", "video"] == 0
        assert metrics["upstander_queue_depth", "video"] == len(unfinished_jobs)
        assert metrics["upstander_open_analyses",] == 1
        assert set(run_doctor(cluster)) == {"video", "gateway"}
    assert client.wait(analysis.id, 120).evidence == analyzer.analyze(clip).evidence


def test_clip_and_preview_are_produced_while_video_service_is_stopped(
    cluster, client, clip, analysis
):
    with (
        httpx.Client(base_url=cluster.gateway_url, headers=AUTH_HEADERS, timeout=60) as api,
        cluster.restart_lock,
    ):
        assert cluster.stop_service("video", signal.SIGTERM) == [0]
        queued_analysis = client.submit(clip)
        response = api.post("/v1/incidents", files={"file": clip.read_bytes()})
        incident_id = response.raise_for_status().json()["id"]
        preview = api.get(f"/v1/analyses/{analysis.id}/preview?wait=30").raise_for_status()
        wait_until(lambda: client.incident(incident_id).footage == "ready")

        for mp4 in (preview.content, client.incident_clip(incident_id)):
            assert get_playable_duration(mp4) == pytest.approx(4, abs=0.3)
        assert client.get(queued_analysis.id).status == "queued"
    assert client.wait(queued_analysis.id, 120).status == "done"


def test_worker_is_live_but_not_ready_during_database_outage(cluster):
    url = cluster.urls["fusion"][0]
    cluster.postgres.stop_process()
    try:
        wait_until(lambda: httpx.get(f"{url}/readyz").status_code == 503, timeout_s=15)
        assert httpx.get(f"{url}/healthz").status_code == 200
    finally:
        cluster.postgres.start_process()
    wait_until(lambda: httpx.get(f"{url}/readyz").is_success, timeout_s=15)


def test_audio_service_idles_when_audio_is_disabled(cluster):
    port = find_free_port()
    environment = cluster.build_environment(audio_detector="off", probe_port=port)
    log_path = cluster.directory / "off.log"
    with Process([sys.executable, "-m", "upstander_audio"], log_path, env=environment) as process:
        wait_until(lambda: "switched off" in log_path.read_text())
        wait_until(lambda: httpx.get(f"http://127.0.0.1:{port}/readyz").is_success, timeout_s=5)
        assert process.stop_process(signal.SIGTERM) == 0
