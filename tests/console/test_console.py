"""Browser tests of the console, in Chromium against `upstander serve`."""

import json
import re
from typing import get_args

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.clips import (
    AUDIO_SAMPLE_RATE,
    make_ball_scene,
    make_static_scene,
    synthesize_voice,
    write_clip,
)
from tests.support.rtsp import PASSWORD, Publisher, RtspServer, add_sensor_noise, encode_scene
from tests.support.waiting import wait_until
from upstander_core.schemas.api import EventType

# The console must display this literally.
HTML_TEXT = """<img src=x onerror=alert(1)>"'&amp;"""


@pytest.fixture
def fight_clip(tmp_path):
    return write_clip(
        tmp_path / "<b>fight.mp4", make_ball_scene(interval_s=(4, 6)), 8, audio=synthesize_voice(8)
    )


def sign_in(page, key, path="/"):
    page.goto(path)
    expect(page.get_by_label("Key")).to_be_focused()
    page.keyboard.type(key)
    page.keyboard.press("Enter")


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def assert_text_visible(page, text):
    """Assert that `text` is visible, is not parsed as HTML and causes no horizontal scrolling."""
    expect(page.get_by_text(text).first).to_be_visible()
    assert page.locator("main img[src=x], main b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def evaluate_on_video(page, expression):
    return page.locator("video").evaluate(f"video => {expression}")


def test_sign_in_sign_out_and_key_revocation(page, stack, api):
    sign_in(page, "wrong", "/keys")
    assert_text_visible(page, "That key is wrong")
    sign_in(page, stack.api_key, "/keys")
    page.get_by_label("Name").fill(HTML_TEXT)
    page.get_by_label("Role").select_option("uploader")
    click_button(page, "Make key")
    key = page.locator("code").inner_text()
    assert page.evaluate("document.cookie + localStorage.length") == "0"
    click_button(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()

    sign_in(page, key, "/incidents")
    assert_text_visible(page, "needs a key with the role reviewer")
    assert_text_visible(page, HTML_TEXT)
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Clips"])
    page.get_by_role("link", name="Clips").click()
    assert_text_visible(page, "No clips yet")
    api.delete(f"/v1/keys/{api.get('/v1/keys').json()['items'][0]['id']}")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_dropped_clip_plays_with_box_and_timeline_seeks(page, stack, fight_clip):
    sign_in(page, stack.api_key, "/clips")
    page.get_by_label("Camera").fill(HTML_TEXT)
    transfer = page.evaluate_handle(
        """([name, bytes]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }""",
        [fight_clip.name, list(fight_clip.read_bytes())],
    )
    page.get_by_text("Drop a clip here").dispatch_event("drop", {"dataTransfer": transfer})
    expect(timeline := page.get_by_role("slider")).to_be_visible()
    for text in ("Possible fight", fight_clip.name, HTML_TEXT):
        assert_text_visible(page, text)
    wait_until(lambda: evaluate_on_video(page, "video.currentTime > 0 && !video.pause()"))
    timeline.click(position={"x": timeline.bounding_box()["width"] * 5 / 8, "y": 10})
    assert evaluate_on_video(page, "video.currentTime") == pytest.approx(5, abs=0.1)
    expect(page.locator(".media-container rect.violent")).to_be_visible()
    box = page.locator(".media-container rect").bounding_box()
    player_bounds = page.locator(".media-container").bounding_box()
    box_centre_x = (box["x"] + box["width"] / 2 - player_bounds["x"]) / player_bounds["width"]
    assert box_centre_x == pytest.approx(0.5, abs=0.05)
    page.keyboard.press("Home")
    expect(page.locator(".media-container rect")).to_have_count(0)
    assert [track.locator(".bar").count() for track in timeline.locator("g").all()] == [4, 4, 4]


@pytest.mark.parametrize("file_name", ["recorder.avi", "unsupported_codec.mp4"])
def test_unsupported_clip_plays_as_previews(page, stack, tmp_path, file_name):
    scene = make_ball_scene(interval_s=(64, 66))
    path = write_clip(
        tmp_path / file_name,
        scene,
        70,
        fps=8,
        codec="mpeg4",
        audio=np.zeros(AUDIO_SAMPLE_RATE, "f"),
    )
    sign_in(page, stack.api_key, f"/clips/{stack.client.analyze(path).id}")
    timeline = page.get_by_role("slider")
    assert_text_visible(page, "The clip plays 30 s at a time")
    wait_until(lambda: evaluate_on_video(page, "video.videoWidth == 320 && video.currentTime > 0"))
    evaluate_on_video(page, "video.currentTime = 29.5")
    expect(timeline).to_have_attribute("aria-valuenow", "31")
    evaluate_on_video(page, "video.pause()")
    timeline.click(position={"x": timeline.bounding_box()["width"] * 65 / 70, "y": 10})
    expect(page.locator(".media-container rect.violent")).to_be_visible()
    assert evaluate_on_video(page, "[video.currentTime, video.duration]") == pytest.approx(
        [5, 10], abs=0.5
    )


def test_undecodable_upload_shows_its_error(page, stack):
    sign_in(page, stack.api_key, "/clips")
    file = {"name": "page.mp4", "mimeType": "video/mp4", "buffer": b"<html>"}
    page.locator("input[type=file]").set_input_files(file)
    assert_text_visible(page, "The file is a web page")
    click_button(page, "Delete clip")
    expect(page.get_by_text("Drop a clip here")).to_be_visible()
    assert "page.mp4" not in [analysis.file for analysis in stack.client.analyses()]


def test_incident_is_reviewed_from_alert_link(page, stack, api, notification_receiver, fight_clip):
    key = api.post("/v1/keys", json={"name": "<b>Duty", "role": "reviewer"}).json()["key"]
    stack.client.submit(fight_clip, camera="Stairs <b>2")

    def find_alert_message():
        messages = (json.loads(body)["message"] for body, _ in notification_receiver.requests)
        return next((message for message in messages if "Stairs" in message), None)

    link = re.search(r"http\S+", wait_until(find_alert_message))[0]
    sign_in(page, key, link)
    assert_text_visible(page, "Stairs <b>2")
    wait_until(lambda: evaluate_on_video(page, "video.currentTime > 0"))
    click_button(page, "I am on it")
    assert_text_visible(page, "Acknowledged")
    page.get_by_label("Add a note").fill(HTML_TEXT)
    for name in ("Save note", "Hold footage", "Not a fight"):
        with page.expect_response(lambda response: response.request.method == "PATCH"):
            click_button(page, name)
    for text in ("Dismissed", "Release hold", HTML_TEXT):
        assert_text_visible(page, text)
    expect(page.get_by_role("button", name="Not a fight")).to_be_focused()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    assert b"clip.mp4" in download.value.path().read_bytes()

    incident = stack.client.incident(link.rpartition("/")[2])
    assert (incident.decided_by, incident.held) == ("<b>Duty", True)
    assert incident.notes[0].text == HTML_TEXT
    viewings = api.get(f"/v1/incidents/{incident.id}/viewings").json()["items"]
    assert {(viewing["viewer"], viewing["what"]) for viewing in viewings} == {
        ("<b>Duty", "clip"),
        ("<b>Duty", "export"),
    }


def test_incident_list_updates_filters_and_reports_staleness(page, stack, fight_clip):
    sign_in(page, stack.api_key)
    page.get_by_label("Camera, location or group").fill("canteen")
    assert_text_visible(page, "No incident matches")
    stack.client.submit(fight_clip, camera="Canteen")
    assert_text_visible(page, "Needs review")
    page.context.set_offline(True)
    assert_text_visible(page, "This page is not up to date")
    page.context.set_offline(False)
    page.get_by_text("Narrow by time").click()
    page.get_by_label("Until").fill("2001-01-01T00:00")
    page.reload()
    assert_text_visible(page, "No incident matches")

    page.get_by_role("link", name="Report a missed fight").click()
    page.get_by_label("Recording", exact=True).set_input_files(fight_clip)
    click_button(page, "Report")
    assert_text_visible(page, "Confirmed")


def test_camera_is_added_and_zone_is_drawn(page, stack, tmp_path):
    with (
        RtspServer(tmp_path) as server,
        Publisher(
            server,
            "hall",
            encode_scene(tmp_path / "static", add_sensor_noise(make_static_scene()), 7),
        ) as camera,
    ):
        sign_in(page, stack.api_key, "/cameras")
        page.get_by_role("link", name="Add a camera").click()
        page.get_by_label("Name").fill(HTML_TEXT)
        page.get_by_label("Address").fill("file:///clip.mp4")
        click_button(page, "Add camera")
        assert_text_visible(page, "begins with rtsp://")
        page.get_by_label("Address").fill(camera.url)
        click_button(page, "Add camera")
        for text in ("Online", HTML_TEXT, "Click the corners"):
            assert_text_visible(page, text)
        assert PASSWORD not in page.content()

        zone_overlay = page.get_by_role("application")
        bounds = zone_overlay.bounding_box()
        for x, y in ((0.1, 0.1), (0.9, 0.1)):
            zone_overlay.click(position={"x": x * bounds["width"], "y": y * bounds["height"]})
        for key in ("ArrowDown", "ArrowDown", "Enter"):
            page.keyboard.press(key)
        click_button(page, "Finish zone")
        page.get_by_label("Watch at all hours").uncheck()
        click_button(page, "Save")
        assert_text_visible(page, "Saved.")
        click_button(page, "1 hour")
        assert_text_visible(page, "Snoozed until")

        (saved_camera,) = stack.client.cameras()
        coordinates = [
            coordinate for vertex in saved_camera.ignore_zones[0] for coordinate in vertex
        ]
        assert coordinates == pytest.approx([0.1, 0.1, 0.9, 0.1, 0.5, 0.55], abs=0.01)
        assert (saved_camera.schedule[0].end, saved_camera.armed) == ("17:00", False)
        click_button(page, "Remove camera")
        assert_text_visible(page, "No cameras yet")


def test_webhook_is_added_and_deliveries_are_listed(page, stack, receiver):
    sign_in(page, stack.api_key, "/alerts")
    page.get_by_text("Add a webhook").click()
    page.get_by_label("Address").fill(receiver.url)
    click_button(page, "Add webhook")
    assert_text_visible(page, "whsec_")
    # The form must list every event type of the API.
    assert set(next(stack.client.webhooks()).events) == set(get_args(EventType))
    page.get_by_role("link", name=receiver.url).click()
    click_button(page, "Send a test")
    assert_text_visible(page, "HTTP 204")
    click_button(page, "Send again")
    wait_until(lambda: len(receiver.requests) == 2)
    click_button(page, "Delete")
    assert_text_visible(page, "No webhooks")
