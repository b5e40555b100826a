"""Measures the speed of Python, the CLI and HTTP against a baseline script, in one run."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.arguments import add_clips_argument, create_parser
from tests.support.cluster import API_KEY, Cluster
from tests.support.stack import Stack
from upstander import Analysis, Analyzer, Client
from upstander_core.media.discovery import find_recordings

CLIP_COUNT = 100
WARM_UP_CLIP_COUNT = 8
SEQUENTIAL_CLIP_COUNT = 20
CLIENT_COUNT = 8


def measure_duration(action: Callable[[], object]) -> float:
    started_at = time.perf_counter()
    action()
    return time.perf_counter() - started_at


def time_baseline(script: str, clips: list[Path]) -> float:
    output = subprocess.run([sys.executable, script, *clips], capture_output=True, check=True)
    return json.loads(output.stdout)["seconds"]


def time_cli(clips: list[Path]) -> float:
    command = [sys.executable, "-m", "upstander", "analyze", "--json", *clips]
    return measure_duration(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))


def require_done(analyses: list[Analysis]) -> None:
    if any(analysis.status != "done" for analysis in analyses):
        raise SystemExit("An analysis failed, so the measured time is not valid.")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("baseline_script", help='takes clips and prints {"seconds": ...}')
    add_clips_argument(parser)
    arguments = parser.parse_args()

    sampled_clips = random.Random(0).sample(
        find_recordings(arguments.clips_directory), CLIP_COUNT + WARM_UP_CLIP_COUNT
    )
    clips, warm_up_clips = sampled_clips[:CLIP_COUNT], sampled_clips[CLIP_COUNT:]
    sequential_clips = clips[:SEQUENTIAL_CLIP_COUNT]
    baseline_s = time_baseline(arguments.baseline_script, clips)
    baseline_sequential_s = time_baseline(arguments.baseline_script, sequential_clips)
    baseline_per_clip_s = baseline_sequential_s / SEQUENTIAL_CLIP_COUNT

    def print_row(name: str, duration_s: float, reference_s: float = baseline_s) -> None:
        print(f"| {name} | {duration_s:.2f} s | {reference_s / duration_s:.1f} |", flush=True)

    def report_sequential(name: str, analyze: Callable[[Path], object]) -> None:
        median_s = statistics.median(
            measure_duration(partial(analyze, clip)) for clip in sequential_clips
        )
        print_row(f"{name}, one clip at a time, median", median_s, baseline_per_clip_s)

    print("| What | Time | Times the baseline's speed |\n|---|---|---|")
    print_row(f"Baseline, {CLIP_COUNT} clips", baseline_s)
    with Analyzer() as analyzer:
        list(analyzer.analyze_many(warm_up_clips))
        print_row(
            f"Python, {CLIP_COUNT} clips",
            measure_duration(lambda: require_done([*analyzer.analyze_many(clips)])),
        )
        report_sequential("Python", analyzer.analyze)

    cli_s = time_cli(warm_up_clips + clips)
    print_row(f"CLI, {CLIP_COUNT} clips", cli_s - time_cli(warm_up_clips))
    print_row("CLI, one clip, with start-up", time_cli(clips[:1]), baseline_per_clip_s)

    def report_http(name: str, client: Client) -> None:
        with ThreadPoolExecutor(CLIENT_COUNT) as pool:
            list(pool.map(client.analyze, warm_up_clips))
            duration_s = measure_duration(lambda: require_done([*pool.map(client.analyze, clips)]))
        print_row(f"{name}, {CLIP_COUNT} clips from {CLIENT_COUNT} clients", duration_s)
        report_sequential(name, client.analyze)

    with tempfile.TemporaryDirectory() as directory, Stack(Path(directory)) as stack:
        report_http("HTTP", stack.client)
    with (
        tempfile.TemporaryDirectory() as directory,
        Cluster(Path(directory), "postgresql") as cluster,
    ):
        report_http("HTTP on PostgreSQL and S3", Client(cluster.gateway_url, API_KEY))


if __name__ == "__main__":
    main()
