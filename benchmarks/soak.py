"""Uploads clips at a constant rate, and measures the memory and disk usage over time."""

import itertools
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
from sqlalchemy import text

from benchmarks.arguments import add_clips_argument, add_store_argument, create_parser
from tests.support.cluster import API_KEY, Cluster
from tests.support.processes import Process
from tests.support.receiver import Receiver
from upstander import Client
from upstander_core.media.discovery import find_recordings

UPLOADS_PER_S = 1
RETENTION_S = 120
SAMPLE_INTERVAL_S = 5
REPORT_PERIOD_S = 300


def measure_process_tree(root: Process) -> tuple[float, int]:
    """Return the RSS in MB and the open file count of `root` and its child processes."""
    process = psutil.Process(root.popen.pid)
    memory_mb, file_count = 0.0, 0
    for member in (process, *process.children()):
        with suppress(psutil.NoSuchProcess):
            memory_mb += member.memory_info().rss / 1e6
            file_count += member.num_fds()
    return memory_mb, file_count


def measure_directory_mb(directory: Path) -> float:
    size_bytes = 0
    for path in directory.rglob("*"):
        with suppress(FileNotFoundError):
            size_bytes += path.stat().st_size if path.is_file() else 0
    return size_bytes / 1e6


def measure_usage(cluster: Cluster) -> dict[str, float]:
    usage = {name: measure_process_tree(process) for name, (process,) in cluster.services.items()}
    sample = {f"Memory of {name}, MB": memory_mb for name, (memory_mb, _) in usage.items()}
    sample["Memory of Redis, MB"] = measure_process_tree(cluster.redis)[0]
    sample["Open files"] = sum(file_count for _, file_count in usage.values())
    if not cluster.s3:
        return sample | {"Data directory, MB": measure_directory_mb(cluster.directory / "shared")}
    with cluster.database.begin_read() as session:
        database_bytes = session.scalar(text("SELECT pg_database_size(current_database())"))
    return sample | {
        "Database, MB": database_bytes / 1e6,
        "Write-ahead log, MB": measure_directory_mb(cluster.postgres.data_directory / "pg_wal"),
        "SeaweedFS, MB": measure_directory_mb(cluster.s3.data_directory),
    }


def main() -> None:
    parser = create_parser(__doc__)
    add_clips_argument(parser)
    add_store_argument(parser)
    parser.add_argument("minutes", type=float, nargs="?", default=35)
    arguments = parser.parse_args()

    clips = itertools.cycle(find_recordings(arguments.clips_directory))
    duration_s = 60 * arguments.minutes
    retention_settings = {
        "retention_hours": RETENTION_S / 3600,
        "analysis_retention_days": RETENTION_S / 86400,
    }
    with (
        tempfile.TemporaryDirectory() as directory,
        Receiver() as receiver,
        Cluster(
            Path(directory), arguments.store, cameras_replica_count=1, **retention_settings
        ) as cluster,
        Client(cluster.gateway_url, API_KEY) as client,
        ThreadPoolExecutor(32) as pool,
    ):
        client.add_webhook(receiver.url)
        started_at, futures = time.monotonic(), []
        periods: dict[int, list[dict[str, float]]] = defaultdict(list)
        for index in range(int(duration_s * UPLOADS_PER_S)):
            time.sleep(max(0, started_at + index / UPLOADS_PER_S - time.monotonic()))
            futures.append(pool.submit(client.analyze, next(clips)))
            if index % (SAMPLE_INTERVAL_S * UPLOADS_PER_S) == 0:
                periods[index // (UPLOADS_PER_S * REPORT_PERIOD_S)].append(measure_usage(cluster))
        status_counts = Counter(future.result().status for future in futures)
        workers = [service for service in cluster.services if service != "gateway"]
        start_count = sum(
            record["message"] == "Ready"
            for worker in workers
            for record in cluster.read_log(worker)
        )
        footage_counts = Counter(incident.footage for incident in client.incidents())

    period_ends = (f"{(index + 1) * REPORT_PERIOD_S // 60} min" for index in periods)
    print(
        f"| {arguments.store} | {' | '.join(period_ends)} |\n" + "|---" * (len(periods) + 1) + "|"
    )
    for name in periods[0][0]:
        means = (
            f"{statistics.mean(sample[name] for sample in period):.0f}"
            for period in periods.values()
        )
        print(f"| {name} | {' | '.join(means)} |")
    print(f"Analyses by status: {dict(status_counts)}; {len(receiver.requests)} events")
    print(f"Remaining incidents by footage status: {dict(footage_counts)}")
    print(f"The {len(workers)} workers started {start_count} times")


if __name__ == "__main__":
    main()
