"""Validates the Kubernetes manifests, partly against a local API server."""

import base64
import subprocess
from pathlib import Path

import pytest
import yaml
from sqlalchemy import text

from tests.deployment.services import SERVICES
from tests.support.kubernetes import run_api_server
from tests.support.programs import require_program
from upstander import Analysis
from upstander_core.config.settings import load_settings
from upstander_core.db import analyses

K8S_DIRECTORY = Path(__file__).parents[2] / "k8s"
KUSTOMIZATIONS = [K8S_DIRECTORY / "base", *sorted((K8S_DIRECTORY / "overlays").iterdir())]
DRY_RUN_ARGUMENTS = (
    "apply",
    "--dry-run=server",
    "--validate=strict",
    "--warnings-as-errors",
    "-f",
    "-",
)


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    with run_api_server(tmp_path_factory.mktemp("kubernetes")) as kubectl:
        # A dry run does not create the namespace, whose labels set the Pod Security level.
        for file in (
            K8S_DIRECTORY / "base/namespace.yaml",
            Path(__file__).with_name("keda-definitions.yaml"),
        ):
            kubectl("apply", "-f", file).check_returncode()
        kubectl("wait", "--for=condition=established", "crd", "--all").check_returncode()
        yield kubectl


def build_manifests(directory):
    return subprocess.check_output([require_program("kubectl"), "kustomize", directory], text=True)


def list_resources(directory, *kinds):
    return [
        item for item in yaml.safe_load_all(build_manifests(directory)) if item["kind"] in kinds
    ]


@pytest.mark.parametrize("directory", KUSTOMIZATIONS, ids=lambda directory: directory.name)
def test_api_server_accepts_manifests_at_restricted_level(kubectl, directory):
    result = kubectl(*DRY_RUN_ARGUMENTS, stdin=build_manifests(directory))
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("valid_text", "invalid_text", "expected_error"),
    [
        ("runAsNonRoot: true", "runAsNonRoot: false", "violate PodSecurity"),
        ("livenessProbe:", "liveenv_filesProbe:", "unknown field"),
        ("minReplicaCount:", "minReplicas:", "unknown field"),
    ],
)
def test_api_server_rejects_invalid_manifests(kubectl, valid_text, invalid_text, expected_error):
    result = kubectl(
        *DRY_RUN_ARGUMENTS,
        stdin=build_manifests(K8S_DIRECTORY / "overlays/keda").replace(valid_text, invalid_text),
    )
    assert result.returncode != 0
    assert expected_error in result.stderr


@pytest.mark.parametrize("directory", KUSTOMIZATIONS, ids=lambda directory: directory.name)
def test_deployments_have_probes_resources_budget_and_only_local_volumes(directory):
    deployments = list_resources(directory, "Deployment")
    budget_selectors = [
        budget["spec"]["selector"] for budget in list_resources(directory, "PodDisruptionBudget")
    ]
    assert sorted(item["metadata"]["name"] for item in deployments) == sorted(SERVICES)
    for deployment in deployments:
        pod = deployment["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        assert deployment["spec"]["selector"] in budget_selectors
        assert {"startupProbe", "livenessProbe", "readinessProbe"} <= set(container)
        assert all("memory" in container["resources"][kind] for kind in ("requests", "limits"))
        assert all("emptyDir" in volume for volume in pod["volumes"])
        assert pod["terminationGracePeriodSeconds"] > 10 + load_settings().drain_s


def test_trial_runs_one_replica_of_each_local_image():
    actual = {
        (item["spec"]["template"]["spec"]["containers"][0]["image"], item["spec"]["replicas"])
        for item in list_resources(K8S_DIRECTORY / "overlays/trial", "Deployment")
    }
    assert actual == {(f"upstander-{service}:trial", 1) for service in SERVICES}


def test_network_policy_lets_every_service_reach_storage():
    policies = list_resources(K8S_DIRECTORY / "base", "NetworkPolicy")
    (policy,) = (item for item in policies if item["metadata"]["name"] == "out-to-storage")
    required_labels = policy["spec"]["podSelector"]["matchLabels"]
    for item in list_resources(K8S_DIRECTORY / "base", "Deployment", "Job"):
        assert required_labels.items() <= item["spec"]["template"]["metadata"]["labels"].items()


def test_trial_secret_has_all_referenced_keys_and_valid_settings(kubectl, monkeypatch):
    env_file = subprocess.check_output([K8S_DIRECTORY / "overlays/trial/new-secrets"], text=True)
    create_command = "create secret generic upstander --from-env-file=/dev/stdin --output=yaml"
    stored = yaml.safe_load(
        kubectl("-n", "upstander", *create_command.split(), stdin=env_file).stdout
    )
    secret = {name: base64.b64decode(value).decode() for name, value in stored["data"].items()}
    referenced_keys = {
        variable["valueFrom"]["secretKeyRef"]["key"]
        for item in list_resources(
            K8S_DIRECTORY / "overlays/trial", "Deployment", "StatefulSet", "Job"
        )
        for variable in item["spec"]["template"]["spec"]["containers"][0]["env"]
        if "valueFrom" in variable
    }
    assert referenced_keys == set(secret)
    (config_map,) = list_resources(K8S_DIRECTORY / "overlays/trial", "ConfigMap")
    for name, value in (secret | config_map["data"]).items():
        monkeypatch.setenv(name, value)
    assert secret["POSTGRES_PASSWORD"] in load_settings().database_url.get_secret_value()


@pytest.mark.parametrize("empty_stores", ["postgresql"], indirect=True)
def test_keda_queries_count_the_backlog(backend):
    with backend.database.begin_write() as session:
        for _ in range(3):
            analyses.add_analysis(session, Analysis())
        counts = {
            item["metadata"]["name"]: session.scalar(text(trigger["metadata"]["query"]))
            for item in list_resources(K8S_DIRECTORY / "overlays/keda", "ScaledObject")
            for trigger in item["spec"]["triggers"]
        }
    assert counts == {"video": 3, "audio": 0}
