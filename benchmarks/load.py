"""Runs 200 concurrent clients against one gateway, and measures the latency of /healthz."""

import json
import os
import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from urllib3 import encode_multipart_formdata

from benchmarks.arguments import add_clips_argument, add_store_argument, create_parser
from tests.support.cluster import API_KEY, AUTH_HEADERS, Cluster
from upstander import Client
from upstander_core.media.discovery import find_recordings

CLIENT_COUNT = 200
DURATION_S = 40


def run_client(address: str, clip: bytes, wait_s: int, deadline: float) -> Counter[int]:
    """Upload, get and list analyses without pause, and count the responses by status.

    It uses `http.client`, whose low overhead leaves the CPU time to the server.
    """
    form, content_type = encode_multipart_formdata({"file": ("clip.mp4", clip)})
    headers = AUTH_HEADERS | {"Content-Type": content_type}
    status_counts: Counter[int] = Counter()
    with closing(HTTPConnection(address, timeout=120)) as connection:

        def send_request(method: str, path: str, body: bytes | None = None) -> bytes:
            connection.request(method, f"/v1/analyses{path}", body, headers)
            response = connection.getresponse()
            status_counts[response.status] += 1
            return response.read()

        while time.time() < deadline:
            if analysis_id := json.loads(send_request("POST", f"?wait={wait_s}", form)).get("id"):
                send_request("GET", f"/{analysis_id}")
            send_request("GET", "")
    return status_counts


def measure_health_latencies(address: str, deadline: float) -> list[float]:
    """Return latencies in milliseconds. Like a liveness probe, each request reconnects."""
    latencies_ms = []
    while time.time() < deadline:
        started_at = time.perf_counter()
        with closing(HTTPConnection(address, timeout=30)) as connection:
            connection.request("GET", "/healthz")
            if (status := connection.getresponse().status) != 200:
                raise SystemExit(f"GET /healthz returned status {status}, expected 200.")
        latencies_ms.append(1000 * (time.perf_counter() - started_at))
        time.sleep(0.02)
    return latencies_ms


def main() -> None:
    parser = create_parser(__doc__)
    add_clips_argument(parser)
    add_store_argument(parser)
    arguments = parser.parse_args()

    clip_paths = random.Random(0).sample(find_recordings(arguments.clips_directory), CLIENT_COUNT)
    clips = [path.read_bytes() for path in clip_paths]
    print("| Store | Clients | Responses | /healthz median | 99% | Slowest |\n" + "|---" * 6 + "|")
    with (
        tempfile.TemporaryDirectory() as directory,
        Cluster(Path(directory), arguments.store) as cluster,
        # Linux schedules CPU time per session. In its own, the probe does not wait for the clients.
        ProcessPoolExecutor(1, get_context("spawn"), initializer=os.setsid) as probe_pool,
        ThreadPoolExecutor(CLIENT_COUNT) as pool,
    ):
        address = cluster.gateway_url.removeprefix("http://")
        probe_pool.submit(measure_health_latencies, address, 0).result()
        Client(cluster.gateway_url, API_KEY).analyze(clip_paths[0])
        for name, wait_s in (("wait for verdicts", 30), ("never wait", 0)):
            deadline = time.time() + DURATION_S
            probe_future = probe_pool.submit(measure_health_latencies, address, deadline)
            client_futures = [
                pool.submit(run_client, address, clip, wait_s, deadline) for clip in clips
            ]
            status_counts = sum((future.result() for future in client_futures), Counter())
            responses = ", ".join(
                f"{count} x {status}" for status, count in sorted(status_counts.items())
            )
            percentiles_ms = np.percentile(probe_future.result(), [50, 99, 100])
            latencies = " | ".join(f"{latency:.0f} ms" for latency in percentiles_ms)
            print(f"| {arguments.store} | {name} | {responses} | {latencies} |", flush=True)


if __name__ == "__main__":
    main()
