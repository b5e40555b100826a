"""Checks the contents of the container images without building them."""

import json
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.deployment.services import DETECTOR_SERVICES, SERVICES
from tests.support.clips import make_ball_scene, synthesize_voice, write_clip
from tests.support.cluster import API_KEY, Cluster
from tests.support.heads import write_always_violent_head
from tests.support.rtsp import Publisher, RtspServer, encode_scene
from tests.support.waiting import wait_until
from upstander import Client

REPOSITORY = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
DEPENDENCY_GROUPS = PYPROJECT["dependency-groups"]
# A None entry in sys.modules makes the import of that module raise ModuleNotFoundError.
SITECUSTOMIZE_TEMPLATE = "import sys\nsys.modules.update(dict.fromkeys({module_names}))\n"


def find_dependency_group(stage):
    """Return the group whose virtual environment the Dockerfile copies into `stage`."""
    dockerfile = (REPOSITORY / "Dockerfile").read_text()
    pattern = rf"^FROM (\S+) AS {stage}\n(.*?)(?=^FROM |\Z)"
    parent, instructions = re.search(pattern, dockerfile, re.DOTALL | re.MULTILINE).groups()
    if group := re.search(r"--group (\w+)", instructions):
        return group[1]
    copy_source = re.search(r"--from=(\S+) /opt/venv ", instructions)
    return find_dependency_group(copy_source[1] if copy_source else parent)


def list_installed_distributions(service):
    """Return the names of the distributions in the service's image, including transitive ones."""
    visited, pending = set(), [{"include-group": find_dependency_group(service)}]
    while pending:
        entry = pending.pop()
        if isinstance(entry, dict):
            pending += DEPENDENCY_GROUPS[entry["include-group"]]
            continue
        requirement = Requirement(entry)
        for extra in ("", *requirement.extras):
            if (key := (canonicalize_name(requirement.name), extra)) not in visited:
                visited.add(key)
                pending += [
                    str(dependency)
                    for dependency in map(Requirement, requires(requirement.name) or [])
                    if not dependency.marker or dependency.marker.evaluate({"extra": extra})
                ]
    return {name for name, _ in visited}


def test_dockerfile_passes_hadolint():
    subprocess.run([Path(sys.executable).with_name("hadolint"), "Dockerfile"], check=True)


def test_build_context_includes_every_package():
    included = re.findall(r"^!(.+)", Path(".dockerignore").read_text(), re.MULTILINE)
    packages = PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert {Path(package).parts[0] for package in packages} <= set(included)


@pytest.mark.parametrize(
    ("distribution", "expected_services"),
    [
        ("torch", DETECTOR_SERVICES),
        ("openvino", DETECTOR_SERVICES),
        ("av", {*DETECTOR_SERVICES, "cameras", "recordings"}),
        ("opencv-python-headless", {*DETECTOR_SERVICES, "cameras", "recordings"}),
    ],
)
def test_runtimes_and_decoders_are_only_in_images_that_use_them(distribution, expected_services):
    services = {name for name in SERVICES if distribution in list_installed_distributions(name)}
    assert services == expected_services


@pytest.mark.parametrize("service", SERVICES)
def test_image_installs_only_pinned_distributions(service):
    pinned = map(canonicalize_name, re.findall(r"(.+)==", Path("constraints.txt").read_text()))
    unpinned = list_installed_distributions(service) - set(pinned)
    # torch pins its own CUDA dependencies.
    assert not {name for name in unpinned if not re.match("nvidia|cuda|triton|setuptools", name)}


@pytest.mark.parametrize("group", DEPENDENCY_GROUPS)
def test_group_lists_only_project_dependencies(group):
    declared = {Requirement(entry).name for entry in PYPROJECT["project"]["dependencies"]}
    entries = (entry for entry in DEPENDENCY_GROUPS[group] if isinstance(entry, str))
    assert {Requirement(entry).name for entry in entries} <= declared


class ImportRestrictedCluster(Cluster):
    """Each service, including its decoders, can import only the distributions in its image."""

    def build_environment(self, name="gateway", **settings):
        installed = list_installed_distributions(name.partition("-")[0]) | {"upstander"}
        blocked_modules = [
            module
            for module, distributions in packages_distributions().items()
            if installed.isdisjoint(map(canonicalize_name, distributions))
        ]
        (site_directory := self.directory / f"{name}-site").mkdir(exist_ok=True)
        (site_directory / "sitecustomize.py").write_text(
            SITECUSTOMIZE_TEMPLATE.format(module_names=blocked_modules)
        )
        environment = super().build_environment(name, **settings)
        search_path = filter(None, [str(site_directory), environment.get("PYTHONPATH")])
        return environment | {"PYTHONPATH": os.pathsep.join(search_path)}


def test_each_service_works_with_only_its_dependency_group(tmp_path, receiver):
    clip = write_clip(tmp_path / "clip.mp4", make_ball_scene(), audio=synthesize_voice(2))
    settings = {
        "heads_dir": write_always_violent_head(tmp_path),
        "channels": f'[{{"name": "office", "urls": ["{receiver.apprise_url}"]}}]',
    }
    with (
        ImportRestrictedCluster(tmp_path, "sqlite", cameras_replica_count=1, **settings) as cluster,
        Client(cluster.gateway_url, API_KEY) as client,
        RtspServer(tmp_path) as server,
        Publisher(server, "hall", encode_scene(tmp_path / "ball", make_ball_scene())) as camera,
    ):
        assert set(cluster.urls) == set(SERVICES)
        client.add_camera("Hall", camera.url)
        # The footage is "partial" once the recordings service has extracted a first clip.
        wait_until(lambda: any(incident.footage == "partial" for incident in client.incidents()))
        wait_until(lambda: receiver.requests)

        client.add_webhook(receiver.url, ["analysis.completed"])
        evidence = client.analyze(clip, timeout_s=60).evidence
        assert (evidence.video.status, evidence.audio.status) == ("analysed", "analysed")
        wait_until(lambda: any(b"analysis.completed" in body for body, _ in receiver.requests))

        port = cluster.gateway_url.rpartition(":")[2]
        doctor_command = [sys.executable, "-m", "upstander", "doctor", "--json", "--port", port]
        output = subprocess.check_output(doctor_command, env=cluster.build_environment())
        statuses = {finding["check"]: finding["status"] for finding in json.loads(output)}
        assert (statuses["models"], statuses["recordings"]) == ("skipped", "ok")
        for path, expected_status in (("/healthz", 0), ("/metrics", 1)):
            health_command = [sys.executable, "deploy/healthcheck.py", path]
            environment = os.environ | {"UPSTANDER_PROBE_PORT": port}
            assert subprocess.call(health_command, env=environment) == expected_status
