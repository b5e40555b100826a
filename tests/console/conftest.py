"""Fixtures that run `upstander serve` and open the console in Chromium."""

import json

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.heads import write_always_violent_head
from tests.support.programs import require_program
from tests.support.receiver import Receiver
from tests.support.stack import Stack

expect.set_options(timeout=30_000)
_CHROMIUM_ARGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def notification_receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def stack(tmp_path_factory, notification_receiver):
    directory = tmp_path_factory.mktemp("console")
    channels = [{"name": "office", "urls": [notification_receiver.apprise_url]}]
    with Stack(
        directory,
        UPSTANDER_HEADS_DIR=str(write_always_violent_head(directory)),
        UPSTANDER_CHANNELS=json.dumps(channels),
    ) as stack:
        yield stack


@pytest.fixture
def api(stack):
    with httpx.Client(
        base_url=stack.url, headers={"Authorization": f"Bearer {stack.api_key}"}
    ) as api:
        yield api


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=require_program("chromium"), args=_CHROMIUM_ARGS
        )


@pytest.fixture
def page(chromium, stack):
    """Open a page with a mobile viewport.

    A script error, an unexpected dialog, an external request or a CSP violation fails the test.
    """
    context = chromium.new_context(base_url=stack.url, viewport={"width": 360, "height": 740})
    page, errors = context.new_page(), []
    allowed_url_prefixes = stack.url, f"blob:{stack.url}", "data:"

    def handle_dialog(dialog):
        if dialog.type != "confirm":
            errors.append(dialog)
        dialog.accept()

    def check_request(request):
        if not request.url.startswith(allowed_url_prefixes):
            errors.append(request.url)

    def check_console_message(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    page.on("pageerror", errors.append)
    page.on("dialog", handle_dialog)
    page.on("request", check_request)
    page.on("console", check_console_message)
    yield page
    context.close()
    assert errors == []
