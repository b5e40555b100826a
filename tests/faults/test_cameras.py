"""Stream and service failures, with two replicas of the cameras service on PostgreSQL and S3."""

import signal
import time
from collections import Counter

import httpx
import pytest
from sqlalchemy import select

from tests.support.clips import (
    get_playable_duration,
    make_ball_scene,
    make_static_scene,
    synthesize_voice,
)
from tests.support.cluster import API_KEY, AUTH_HEADERS, Cluster
from tests.support.heads import write_always_violent_head
from tests.support.metrics import fetch_metrics
from tests.support.receiver import Receiver
from tests.support.rtsp import PASSWORD, Publisher, RtspServer, add_sensor_noise, encode_scene
from tests.support.waiting import wait_until
from upstander import Client
from upstander_core.db.tables import CameraRow


class Site:
    """A cluster with simulated cameras and a webhook receiver."""

    def __init__(self, directory, cluster, server, receiver):
        self.cluster, self.server, self.receiver = cluster, server, receiver
        self.url = cluster.gateway_url
        self.client = Client(self.url, API_KEY)
        self.client.add_webhook(receiver.url)
        # A loop of fewer than seven distinct keyframes would be detected as a frozen stream.
        self.idle_clip = encode_scene(directory / "idle", add_sensor_noise(make_static_scene()), 7)
        self.fight_clip = encode_scene(directory / "fight", add_sensor_noise(make_ball_scene()), 2)
        self.frozen_clip = encode_scene(directory / "frozen", make_static_scene(), 1)
        self.publishers = []

    def add_camera(self, name, clip=None, **options):
        publisher = Publisher(self.server, name, clip or self.idle_clip).start_publishing()
        self.publishers.append(publisher)
        publisher.camera_id = self.client.add_camera(name, publisher.url, **options).id
        return publisher

    def wait_until_online(self):
        wait_until(lambda: {camera.status for camera in self.client.cameras()} == {"online"})

    def wait_for_handover(self):
        """Wait until moved cameras deliver frames again, and discard the events of the move.

        Under load, a move between replicas can take longer than the grace period of 6 s.
        """
        now = time.time()
        wait_until(lambda: all(c.seen_at.timestamp() > now for c in self.client.cameras()))
        self.wait_until_online()
        event_types = ("camera.offline", "camera.online")
        wait_until(lambda: len({len(self.get_events(name)) for name in event_types}) == 1)
        self.receiver.requests.clear()

    def get_events(self, event_type):
        return self.receiver.get_events(event_type)

    def count_cameras_per_replica(self):
        """Return the sorted numbers of unexpired camera leases that the replicas hold."""
        with self.cluster.database.begin_read() as session:
            owners = select(CameraRow.watcher).where(CameraRow.leased_until > time.time())
            return sorted(Counter(session.scalars(owners)).values())


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    settings = {"heads_dir": write_always_violent_head(directory), "grace_s": 6}
    with (
        RtspServer(directory) as server,
        Receiver() as receiver,
        Cluster(directory, "postgresql", cameras_replica_count=2, **settings) as cluster,
    ):
        yield Site(directory, cluster, server, receiver)
        assert not [log for log in directory.glob("*-?.log") if PASSWORD in log.read_text()]


@pytest.fixture
def site(shared_site):
    shared_site.receiver.requests.clear()
    yield shared_site
    while shared_site.publishers:
        publisher = shared_site.publishers.pop()
        shared_site.client.delete_camera(publisher.camera_id)
        publisher.stop_publishing()


def test_stopped_stalled_and_frozen_streams_go_offline_and_recover(site):
    stopped, stalled, frozen, _ = map(site.add_camera, ("stopped", "stalled", "frozen", "healthy"))
    site.wait_until_online()
    assert wait_until(lambda: site.count_cameras_per_replica() == [2, 2])
    site.wait_for_handover()
    stopped.stop_publishing()
    stalled.sending.clear()
    frozen.default_clip = site.frozen_clip
    wait_until(lambda: len(site.get_events("camera.offline")) == 3)
    faults = {camera["name"]: camera["fault"] for camera in site.get_events("camera.offline")}
    assert faults["frozen"]["code"] == "frozen"
    assert sorted(faults) == ["frozen", "stalled", "stopped"]
    assert fetch_metrics(site.url, API_KEY)["upstander_camera_up", "stopped"] == 0

    stopped.start_publishing()
    stalled.sending.set()
    frozen.default_clip = site.idle_clip
    wait_until(lambda: len(site.get_events("camera.online")) == 3)
    assert len(site.get_events("camera.offline")) == 3
    assert site.get_events("incident.opened") == []


def test_open_incident_survives_sigkill_of_every_cameras_replica(site):
    camera, _ = site.add_camera("hall"), site.add_camera("gym")
    site.wait_until_online()
    time.sleep(3)
    camera.default_clip = site.fight_clip
    (event,) = wait_until(lambda: site.get_events("incident.opened"))
    # Only one replica is restarted, so it must claim both cameras.
    with site.cluster.restart_lock:
        site.cluster.stop_service("cameras", signal.SIGKILL)
        site.cluster.services["cameras"][0].start_process()
        killed_at = time.time()
        wait_until(lambda: site.client.incident(event["id"]).ended_at.timestamp() > killed_at + 4)
        wait_until(lambda: site.count_cameras_per_replica() == [2])
    camera.default_clip = site.idle_clip
    wait_until(lambda: site.count_cameras_per_replica() == [1, 1])
    wait_until(lambda: site.client.incident(event["id"]).footage == "ready")

    (incident,) = site.client.incidents(camera="hall")
    assert len(site.get_events("incident.opened")) == len(site.get_events("incident.closed")) == 1
    duration_s = (incident.ended_at - incident.started_at).total_seconds()
    assert get_playable_duration(site.client.incident_clip(incident.id)) > duration_s + 4


def test_video_outage_is_reported_and_camera_options_apply_after_recovery(site, tmp_path):
    clip_with_audio = encode_scene(
        tmp_path / "audio", make_ball_scene(), audio=synthesize_voice(2), audio_codec="libopus"
    )
    with site.cluster.restart_lock:
        site.cluster.stop_service("video")
        site.add_camera("audio", clip_with_audio, sound=True)
        trial_camera = site.add_camera("trial", site.fight_clip, trial=True)
        site.add_camera("unscheduled", site.fight_clip, schedule=[])
        site.add_camera("high-threshold", site.fight_clip, threshold=0.99)
        (event,) = wait_until(lambda: site.get_events("coverage.degraded"))
        assert (event["status"], "video" in event["message"]) == ("stalled", True)
        assert fetch_metrics(site.url, API_KEY)["upstander_coverage_degraded",] == 1
    wait_until(lambda: site.get_events("coverage.restored"))

    incidents = {incident.camera: incident for incident in site.client.incidents(status="open")}
    is_silent = {name: incident.silent for name, incident in incidents.items()}
    assert is_silent == {"audio": False, "trial": True}
    assert [event["camera"] for event in site.get_events("incident.opened")] == ["audio"]
    wait_until(lambda: all(i.footage == "partial" for i in site.client.incidents(status="open")))
    assert b"mp4a" in site.client.incident_clip(incidents["audio"].id)
    assert b"mp4a" not in site.client.incident_clip(incidents["trial"].id)
    camera_url = f"{site.url}/v1/cameras/{trial_camera.camera_id}"
    report = httpx.get(f"{camera_url}/trial", headers=AUTH_HEADERS).json()
    assert report["alerts"] == 1
    assert report["proposed_threshold"] > incidents["trial"].probability
    snapshot = httpx.get(f"{camera_url}/snapshot", headers=AUTH_HEADERS, timeout=10)
    assert snapshot.content.startswith(b"\xff\xd8")
