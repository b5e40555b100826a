"""Runs the Compose stack on a Docker engine. It builds every image, so it needs DOCKER_HOST."""

import os
import subprocess
import uuid
from pathlib import Path

import docker
import pytest

from tests.deployment.services import DETECTOR_SERVICES, SERVICES
from tests.support.cli import run_cli
from tests.support.clips import make_ball_scene, synthesize_voice, write_clip
from tests.support.ports import find_free_port
from tests.support.programs import require_program
from tests.support.waiting import wait_until
from upstander import Client

PROJECT = f"upstander-test-{uuid.uuid4().hex[:8]}"


@pytest.fixture(scope="module")
def engine():
    if not os.environ.get("DOCKER_HOST"):
        pytest.skip(
            "DOCKER_HOST is not set. Set it to run the Compose stack on that Docker engine."
        )
    try:
        return docker.from_env()
    except docker.errors.DockerException:
        pytest.skip("No Docker engine responds at DOCKER_HOST.")


@pytest.fixture(scope="module")
def gateway_url(engine, tmp_path_factory):
    # Ignore the checkout's .env file, which may point to a production installation.
    (override := tmp_path_factory.mktemp("compose") / "no-env-file.yml").write_text(
        "services:\n"
        + "".join(f"  {name}: {{env_file: !reset []}}\n" for name in (*SERVICES, "migrate"))
    )
    files = ["--file", Path(__file__).parents[2] / "docker-compose.yml", "--file", override]
    compose = [require_program("docker"), "compose", "--project-name", PROJECT, *files]
    port = find_free_port()
    variables = os.environ | {"UPSTANDER_PORT": str(port)}
    try:
        subprocess.run([*compose, "up", "--detach", "--build"], env=variables, check=True)
        names = (*SERVICES, "postgres", "redis")
        wait_until(
            lambda: all(get_container(engine, name).health == "healthy" for name in names), 1800
        )
        yield f"http://127.0.0.1:{port}"
    finally:
        subprocess.run([*compose, "down", "--volumes", "--rmi", "local"], env=variables, check=True)


@pytest.fixture
def client(engine, gateway_url):
    key = (
        get_container(engine, "gateway")
        .exec_run(["cat", "/secrets/api-key"])
        .output.decode()
        .strip()
    )
    with Client(gateway_url, key) as client:
        yield client


def get_container(engine, service):
    return engine.containers.get(f"{PROJECT}-{service}-1")


def run_doctor():
    return run_cli("doctor", "--project", PROJECT)


def test_services_run_as_non_root_and_only_detectors_have_torch(engine, gateway_url):
    for service in SERVICES:
        exec_run = get_container(engine, service).exec_run
        assert exec_run(["id", "-u"]).output.strip() == b"10001"
        has_torch = exec_run(["python", "-c", "import torch"]).exit_code == 0
        assert has_torch == (service in DETECTOR_SERVICES)


def test_clip_is_analysed(client, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", make_ball_scene(), audio=synthesize_voice(2))
    evidence = client.analyze(clip, timeout_s=120).evidence
    assert (evidence.video.status, evidence.audio.status) == ("analysed", "analysed")
    assert run_doctor().returncode == 0


def test_killed_service_is_reported_and_its_jobs_are_reclaimed(engine, client, tmp_path):
    analysis = client.submit(write_clip(tmp_path / "long.mp4", make_ball_scene(), 120))
    wait_until(lambda: client.get(analysis.id).progress > 0)
    get_container(engine, "video").kill()
    assert f"fault    {PROJECT}-video-1" in run_doctor().stdout
    get_container(engine, "postgres").restart()
    get_container(engine, "video").start()
    wait_until(lambda: run_doctor().returncode == 0, 120)
    assert len(client.wait(analysis.id, 300).evidence.video.windows) == 60
