"""`upstander serve` with its default detectors, on real footage streamed over RTSP."""

import json
import time

import cv2
import httpx
import numpy as np

from tests.support.clips import get_playable_duration, load_scene
from tests.support.footage import CLEAR_FIGHT_CLIP, NONVIOLENT_CLIP, requires_footage
from tests.support.receiver import Receiver
from tests.support.rtsp import PASSWORD, Publisher, RtspServer, add_sensor_noise, encode_scene
from tests.support.stack import Stack
from tests.support.waiting import wait_until


@requires_footage
def test_one_fight_produces_one_incident_and_one_notification(tmp_path, receiver):
    nonviolent_clip, fight_clip = (
        encode_scene(tmp_path / clip.name, add_sensor_noise(load_scene(clip, (640, 360))[0]))
        for clip in (NONVIOLENT_CLIP, CLEAR_FIGHT_CLIP)
    )
    with (
        RtspServer(tmp_path) as server,
        Publisher(server, "hall", nonviolent_clip) as camera,
        Receiver() as channel,
        Stack(
            tmp_path,
            UPSTANDER_COOLDOWN_S="6",
            UPSTANDER_PUBLIC_URL="https://upstander.school.test/",
            UPSTANDER_CAMERAS=json.dumps([{"name": "Hall", "url": camera.url}]),
            UPSTANDER_CHANNELS=json.dumps([{"name": "office", "urls": [channel.apprise_url]}]),
        ) as stack,
    ):
        stack.client.add_webhook(receiver.url)
        wait_until(lambda: [item.status for item in stack.client.cameras()] == ["online"])
        time.sleep(5)
        camera.enqueue_clips(fight_clip, fight_clip)
        (closed_event,) = wait_until(lambda: receiver.get_events("incident.closed"))
        wait_until(lambda: stack.client.incident(closed_event["id"]).footage == "ready")

        (incident,) = stack.client.incidents()
        assert [event["id"] for event in receiver.get_events("incident.opened")] == [incident.id]
        fight_duration_s = (incident.ended_at - incident.started_at).total_seconds()
        assert 1.5 < fight_duration_s < 6.5
        clip_duration_s = get_playable_duration(stack.client.incident_clip(incident.id))
        assert abs(clip_duration_s - fight_duration_s - 10) < 1
        headers = {"Authorization": f"Bearer {stack.api_key}"}
        jpeg = httpx.get(
            f"{stack.url}/v1/incidents/{incident.id}/snapshot", headers=headers
        ).content
        snapshot = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB).astype(int)
        fight_difference, nonviolent_difference = (
            np.abs(snapshot - load_scene(clip, (640, 360))[0](1)).mean()
            for clip in (CLEAR_FIGHT_CLIP, NONVIOLENT_CLIP)
        )
        assert fight_difference < nonviolent_difference / 2

        ((body, _),) = channel.requests
        assert json.loads(body)["message"].startswith("Hall, ")
        assert f"https://upstander.school.test/incidents/{incident.id}" in body.decode()
        assert len(list((stack.data_dir / "blobs/clips").iterdir())) == 2
    assert PASSWORD not in stack.output
