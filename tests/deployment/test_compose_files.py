"""Static checks of the Compose files, the secrets script and the Caddyfile."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.deployment.services import SERVICES
from tests.support.programs import require_program
from upstander import Settings
from upstander_core.config.settings import load_settings


def load_services(*overrides, **variables):
    """Return the services as `docker-compose config` resolves them, ignoring any .env file."""
    files = ["--file=docker-compose.yml"]
    files += [f"--file=docker-compose.{override}.yml" for override in overrides]
    command = [require_program("docker-compose"), "--env-file", os.devnull, *files, "config"]
    options = ["--format=json", "--no-env-resolution"]
    output = subprocess.check_output([*command, *options], env=os.environ | variables)
    return json.loads(output)["services"]


def get_published_ports(services):
    return {
        (name, port.get("host_ip"), port["published"])
        for name, service in services.items()
        for port in service.get("ports", [])
    }


def test_only_gateway_is_published_on_loopback():
    assert get_published_ports(load_services()) == {("gateway", "127.0.0.1", "8000")}


def test_tls_override_publishes_only_the_proxy():
    assert get_published_ports(load_services("tls", "gpu", TLS_DOMAIN="school.test")) == {
        ("proxy", None, "443")
    }


def test_gpu_override_reserves_gpu_and_selects_cuda_torch():
    video = load_services("gpu", TORCH_INDEX_URL="file:///cpu-only")["video"]
    assert video["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
    assert video["build"]["args"]["TORCH_INDEX_URL"] == ""


def test_services_have_valid_stage_settings_and_migration_dependency():
    services, stages = load_services(), re.findall(r" AS (\S+)", Path("Dockerfile").read_text())
    known_variables = {f"UPSTANDER_{name.upper()}" for name in (*Settings.model_fields, "config")}
    assert set(re.findall(r"UPSTANDER_\w+", Path("Dockerfile").read_text())) <= known_variables
    for name in SERVICES:
        assert services[name]["build"]["target"] == name
        assert name in stages
        assert {
            key for key in services[name]["environment"] if key.startswith("UPSTANDER")
        } <= known_variables
        assert (
            services[name]["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
        )


def test_recordings_service_mounts_the_blob_volume_and_no_models():
    volumes = load_services()["recordings"]["volumes"]
    mounts = {(volume["source"], volume.get("read_only", False)) for volume in volumes}
    assert mounts == {("secrets", True), ("clips", False)}


def test_secrets_are_generated_once_per_installation(tmp_path, monkeypatch):
    def generate_settings(name):
        (directory := tmp_path / name).mkdir(exist_ok=True)
        subprocess.run([sys.executable, "deploy/make_secrets.py", directory], check=True)
        monkeypatch.setenv("UPSTANDER_CONFIG", str(directory / "upstander.toml"))
        return load_settings()

    first, other = generate_settings("first"), generate_settings("other")
    assert generate_settings("first") == first
    for name in ("api_key", "broker_url", "database_url"):
        assert getattr(first, name) != getattr(other, name)
    password = (tmp_path / "first" / "postgres-password").read_text().strip()
    assert f":{password}@" in first.database_url.get_secret_value()


@pytest.mark.parametrize("certificate", ["internal", "it@school.test", "/a/cert.pem /a/key.pem"])
def test_caddyfile_is_valid(certificate):
    variables = os.environ | {"TLS_DOMAIN": "school.test", "TLS_CERTIFICATE": certificate}
    command = [require_program("caddy"), "adapt", "--config", "deploy/Caddyfile"]
    assert b'":443"' in subprocess.check_output(command, env=variables)
