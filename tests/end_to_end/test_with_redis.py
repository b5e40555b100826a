"""`upstander serve` with its private Redis as the broker."""

import shutil

import httpx
import pytest
import redis
import standardwebhooks

from tests.support.clips import make_ball_scene, synthesize_voice, write_clip
from tests.support.footage import FIGHT_CLIP, NONVIOLENT_CLIP, requires_footage
from tests.support.stack import Stack, have_all_exited
from tests.support.waiting import wait_until

pytestmark = pytest.mark.skipif(not shutil.which("redis-server"), reason="No redis-server on PATH.")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    # The periodic sweep never runs, so each stage starts only if Redis delivers its wake-up.
    with Stack(tmp_path_factory.mktemp("stack"), UPSTANDER_SWEEP_INTERVAL_S="3600") as stack:
        yield stack


@requires_footage
def test_real_clips_are_classified_and_webhooks_are_sent(stack, receiver):
    webhook = stack.client.add_webhook(receiver.url, ["analysis.completed", "violence.detected"])
    with FIGHT_CLIP.open("rb") as file:
        response = httpx.post(
            f"{stack.url}/v1/analyses?wait=30",
            files={"file": file},
            headers={"Authorization": f"Bearer {stack.api_key}"},
            timeout=60,
        )
    assert response.status_code == 200
    violent = stack.client.get(response.json()["id"])
    nonviolent = stack.client.analyze(NONVIOLENT_CLIP, timeout_s=30)
    assert (violent.violent, violent.scene, len(violent.segments)) == (True, "violence", 1)
    assert (nonviolent.violent, nonviolent.segments) == (False, [])
    for evidence in (violent.evidence, nonviolent.evidence):
        assert (evidence.video.status, evidence.audio.status) == ("analysed", "analysed")
        assert evidence.video.windows[0].box
        assert evidence.audio.masses.unknown < 1
    assert [analysis.id for analysis in stack.client.analyses(violent=True)] == [violent.id]

    wait_until(lambda: len(receiver.requests) == 3)
    events = [
        standardwebhooks.Webhook(webhook.secret).verify(*request) for request in receiver.requests
    ]
    (alert,) = (event for event in events if event["type"] == "violence.detected")
    expected = response.json()
    for source in expected["evidence"].values():
        del source["windows"]
    assert alert["data"] == expected
    stack.client.delete_webhook(webhook.id)


def test_private_redis_binds_loopback_and_requires_password(stack):
    connections = stack.find_child("redis").net_connections()
    (listener,) = (connection for connection in connections if connection.status == "LISTEN")
    assert listener.laddr.ip == "127.0.0.1"
    with pytest.raises(redis.AuthenticationError):
        redis.Redis(*listener.laddr).ping()


def test_killed_redis_is_restarted(stack, tmp_path):
    killed_process = stack.find_child("redis")
    killed_process.kill()
    wait_until(lambda: stack.find_child("redis") not in (None, killed_process))
    wait_until(lambda: httpx.get(f"{stack.url}/readyz").is_success)
    clip = write_clip(tmp_path / "clip.mp4", make_ball_scene(), audio=synthesize_voice(2))
    assert stack.client.analyze(clip, timeout_s=60).status == "done"


def test_sigint_stops_every_process(stack):
    processes = stack.list_descendants()
    assert len(processes) >= 7
    assert stack.send_interrupt() == 0
    wait_until(lambda: have_all_exited(processes), timeout_s=5)
