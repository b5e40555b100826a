"""Runs a Kubernetes API server on loopback. It has no nodes, so it validates but runs no pod."""

import secrets
import subprocess
from contextlib import contextmanager

from tests.support.ports import find_free_port, is_listening
from tests.support.processes import Process
from tests.support.programs import require_program


@contextmanager
def run_api_server(directory):
    """Start the API server, and yield a function that runs kubectl against it."""
    port, etcd_port, token = find_free_port(), find_free_port(), secrets.token_hex(16)
    etcd_url, key_path = f"http://127.0.0.1:{etcd_port}", directory / "accounts.key"
    (directory / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    (directory / "kubeconfig").touch()
    subprocess.run(
        [require_program("openssl"), "genrsa", "-out", key_path], check=True, capture_output=True
    )
    kubectl_command = [
        require_program("kubectl"),
        f"--server=https://127.0.0.1:{port}",
        f"--token={token}",
        f"--kubeconfig={directory}/kubeconfig",
        f"--cache-dir={directory}/cache",
        f"--certificate-authority={directory}/apiserver.crt",
    ]

    def run_kubectl(*arguments, stdin=None):
        return subprocess.run(
            [*kubectl_command, *arguments], input=stdin, capture_output=True, text=True
        )

    etcd_command = [require_program("etcd"), f"--data-dir={directory}/etcd", "--unsafe-no-fsync"]
    etcd_command += [f"--listen-client-urls={etcd_url}", f"--advertise-client-urls={etcd_url}"]
    etcd_command += [f"--listen-peer-urls=http://127.0.0.1:{find_free_port()}"]
    server_command = [
        require_program("kube-apiserver"),
        f"--etcd-servers={etcd_url}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--secure-port={port}",
        f"--cert-dir={directory}",
        f"--token-auth-file={directory}/tokens.csv",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--service-account-issuer=test",
        f"--service-account-key-file={key_path}",
        f"--service-account-signing-key-file={key_path}",
    ]
    with (
        Process(etcd_command, directory / "etcd.log", lambda: is_listening(etcd_port)),
        Process(
            server_command,
            directory / "api.log",
            lambda: run_kubectl("get", "--raw=/readyz").stdout == "ok",
        ),
    ):
        yield run_kubectl
