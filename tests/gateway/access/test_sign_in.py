"""Console sessions and the sign-in rate limit."""

import time

import httpx
import pytest

from tests.support.gateway import assert_problem, run_gateway
from upstander_gateway.access.credentials import SESSION_COOKIE_NAME, SESSION_TTL_S

CSRF_HEADER = {"Upstander-Console": "1"}


@pytest.fixture
def browser(api):
    with httpx.Client(base_url=api.base_url) as browser:
        yield browser


def sign_in(browser, key="key", **headers):
    return browser.post("/v1/session", json={"key": key}, headers=headers)


def test_cookie_is_same_site_and_invalid_after_sign_out(browser):
    assert "Secure" in sign_in(browser, Origin="https://school.test").headers["set-cookie"]
    set_cookie = sign_in(browser).headers["set-cookie"]
    assert "HttpOnly" in set_cookie
    assert "SameSite=strict" in set_cookie
    assert "Secure" not in set_cookie
    new_key = {"name": "x", "role": "admin"}
    assert browser.post("/v1/keys", json=new_key).status_code == 401
    assert browser.post("/v1/keys", json=new_key, headers=CSRF_HEADER).status_code == 201
    copied_cookie = {"Cookie": f"{SESSION_COOKIE_NAME}={browser.cookies[SESSION_COOKIE_NAME]}"}
    browser.delete("/v1/session", headers=CSRF_HEADER)
    assert browser.get("/v1/session", headers=copied_cookie).status_code == 401


def test_session_ends_on_key_revocation_key_change_or_expiry(
    api, browser, open_backend, monkeypatch
):
    new_key = api.post("/v1/keys", json={"name": "Teacher", "role": "reviewer"}).json()
    assert sign_in(browser, f" {new_key['key']}\n").json()["name"] == "Teacher"
    api.delete(f"/v1/keys/{new_key['id']}")
    assert browser.get("/v1/session").status_code == 401

    cookie = {"Cookie": f"{SESSION_COOKIE_NAME}={sign_in(browser).cookies[SESSION_COOKIE_NAME]}"}
    with run_gateway(open_backend(api_key="another")) as api_with_new_key:
        session_url = api_with_new_key.base_url.join("/v1/session")
        assert httpx.get(session_url, headers=cookie).status_code == 401
    assert browser.get("/v1/session", headers=cookie).status_code == 200
    after_expiry = time.time() + SESSION_TTL_S + 1
    monkeypatch.setattr(time, "time", lambda: after_expiry)
    assert browser.get("/v1/session", headers=cookie).status_code == 401


def test_failed_sign_ins_are_rate_limited_per_address(browser):
    assert [sign_in(browser, "guess").status_code for _ in range(5)] == [401] * 5
    assert_problem(rejected := sign_in(browser), 429, "too_many_attempts")
    assert sign_in(browser, **{"X-Forwarded-For": "192.0.2.7"}).status_code == 200
    assert browser.get("/v1/session").status_code == 200
    time.sleep(int(rejected.headers["Retry-After"]))
    assert sign_in(browser, "guess").status_code == 401
    assert int(sign_in(browser).headers["Retry-After"]) > int(rejected.headers["Retry-After"])
