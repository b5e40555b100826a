"""Measures alert and clip latency for live cameras, and how many cameras one machine supports."""

import json
import random
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.arguments import create_parser
from tests.support.clips import get_playable_duration, load_scene
from tests.support.metrics import fetch_metrics
from tests.support.receiver import Receiver
from tests.support.rtsp import Publisher, RtspServer, add_sensor_noise, encode_scene
from tests.support.stack import Stack
from tests.support.waiting import wait_until
from upstander_core.media.discovery import find_recordings

FRAME_SIZE = (640, 360)
NONVIOLENT_CLIP_COUNT = 60
FIGHT_DURATION_S = 6
FIGHT_INTERVAL_S = 36
MEASUREMENT_DURATION_S = 45
# An alert later than this is not attributed to the fight.
MAX_ALERT_DELAY_S = 25
CLIP_TIMEOUT_S = 300
SERVICES_WITH_COLUMN = ("cameras", "video", "recordings")
OTHER_SERVICES = ("audio", "fusion", "alerts", "gateway")
TABLE_HEADER = (
    "| Cameras | Still windows | Scored | Dropped (by camera) | Mean wait, s | Cores: cameras"
    " | Video | Recordings | Others | Machine | Cameras service, MB |\n" + "|---" * 11 + "|"
)

Scene = Callable[[float], np.ndarray]


def load_looping_scene(clip: Path, size: tuple[int, int] = FRAME_SIZE) -> Scene:
    """Play the first 2 s of `clip` forwards and backwards, so the loop has no shot boundary."""
    scene, _ = load_scene(clip, size)
    return lambda time_s: scene(2 - abs(time_s % 4 - 2))


def load_static_scene(clip: Path, size: tuple[int, int] = FRAME_SIZE) -> Scene:
    frame = load_looping_scene(clip, size)(0)
    return lambda _: frame


def concatenate_scenes(first: Scene, first_duration_s: float, second: Scene) -> Scene:
    return lambda time_s: (
        first(time_s) if time_s < first_duration_s else second(time_s - first_duration_s)
    )


def write_stream(path: Path, scene: Scene, duration_s: float, keyframe_interval_s: int = 2) -> Path:
    """Encode `scene` with sensor noise, at 1 Mbit/s for 640 x 360 and more for larger frames."""
    rate = str(round(1e6 * (scene(0).shape[1] / FRAME_SIZE[0]) ** 1.3))
    return encode_scene(
        path,
        add_sensor_noise(scene),
        duration_s,
        encoder_options={
            "preset": "veryfast",
            "bf": "0",
            "b": rate,
            "maxrate": rate,
            "bufsize": rate,
        },
        keyframe_interval=15 * keyframe_interval_s,
    )


@dataclass
class Site:
    """`upstander serve`, with an RTSP server and a receiver of `incident.opened` events."""

    stack: Stack
    server: RtspServer
    receiver: Receiver
    cleanup: ExitStack

    def add_cameras(self, clips: list[Path], name_prefix: str) -> list[Publisher]:
        publishers = []
        for index, clip in enumerate(clips):
            name = f"{name_prefix}{index}"
            publishers.append(self.cleanup.enter_context(Publisher(self.server, name, clip)))
            self.stack.client.add_camera(name, publishers[-1].url)
            # Real cameras are not synchronised with each other.
            time.sleep(random.uniform(0, 0.5))
        wait_until(lambda: {camera.status for camera in self.stack.client.cameras()} == {"online"})
        time.sleep(5)
        return publishers

    def read_counters(self) -> Counter[str]:
        """Return window counts by outcome, drop counts by camera, and CPU seconds by service."""
        metrics = fetch_metrics(self.stack.url, self.stack.api_key)
        cpu_times = psutil.cpu_times()
        counters = Counter(
            {
                "elapsed_s": time.monotonic(),
                "machine": sum(cpu_times) - cpu_times.idle - cpu_times.iowait,
                "wait_s": metrics["upstander_stage_seconds_sum", "window"],
            }
        )
        for (name, *labels), value in metrics.items():
            if name in ("upstander_windows_total", "upstander_camera_windows_dropped_total"):
                counters[labels[0]] = value
        for service in (*SERVICES_WITH_COLUMN, *OTHER_SERVICES):
            processes = self.list_processes(service)
            counters[service] = sum(sum(process.cpu_times()[:4]) for process in processes)
        return counters

    def list_processes(self, service: str) -> list[psutil.Process]:
        parent = self.stack.find_child(f"upstander_{service}")
        return [parent, *parent.children(recursive=True)]

    def format_row(self, label: str, initial_counters: Counter[str]) -> str:
        """Return a table row for the period since `initial_counters` were read."""
        deltas = self.read_counters()
        deltas.subtract(initial_counters)
        cpu_times_s = (
            *(deltas[service] for service in SERVICES_WITH_COLUMN),
            sum(deltas[service] for service in OTHER_SERVICES),
            deltas["machine"],
        )
        processes = self.list_processes("cameras")
        memory_mb = sum(process.memory_full_info().pss for process in processes) / 1e6
        drop_counts = [count for name, count in deltas.items() if name.startswith("busy")] or [0]
        cells = [
            label,
            *(f"{deltas[outcome]:.0f}" for outcome in ("still", "scored")),
            f"{deltas['dropped']:.0f} ({min(drop_counts):.0f} to {max(drop_counts):.0f})",
            f"{deltas['wait_s'] / max(1, deltas['scored']):.2f}",
            *(f"{cpu_time_s / deltas['elapsed_s']:.2f}" for cpu_time_s in cpu_times_s),
            f"{memory_mb:.0f}",
        ]
        return f"| {' | '.join(cells)} |"

    def list_alerts(self) -> list[tuple[dict[str, str], float]]:
        """Return the incident and the monotonic arrival time of each alert so far."""
        arrivals = zip(self.receiver.requests, self.receiver.arrival_times, strict=False)
        return [(json.loads(body)["data"], arrived_at) for (body, _), arrived_at in arrivals]


@contextmanager
def run_site() -> Iterator[Site]:
    with ExitStack() as cleanup:
        directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        server, receiver, stack = map(
            cleanup.enter_context, (RtspServer(directory), Receiver(), Stack(directory))
        )
        stack.client.add_webhook(receiver.url, ["incident.opened"])
        yield Site(stack, server, receiver, cleanup)


def download_first_clip(api: httpx.Client, incident_id: str) -> tuple[bytes, float] | None:
    """Return an incident's first clip and its monotonic arrival time, or None if there is none."""
    deadline = time.monotonic() + CLIP_TIMEOUT_S
    while time.monotonic() < deadline:
        # The gateway holds the request until the clip exists, and answers 409 after `wait`.
        response = api.get(f"/v1/incidents/{incident_id}/clip", params={"wait": 20})
        if response.status_code != 409:
            return (response.content, time.monotonic()) if response.is_success else None
    return None


@contextmanager
def measure_clip_delays(site: Site) -> Iterator[list[float]]:
    """Request each incident's clip when its alert arrives, as a member of staff does.

    On exit, the yielded list holds the seconds from each alert to its first playable clip.
    """
    downloads: dict[str, tuple[float, Future[tuple[bytes, float] | None]]] = {}
    delays_s: list[float] = []
    stopping = threading.Event()
    headers = {"Authorization": f"Bearer {site.stack.api_key}"}
    with (
        httpx.Client(base_url=site.stack.url, headers=headers, timeout=60) as api,
        ThreadPoolExecutor(64) as pool,
    ):

        def start_downloads() -> None:
            alert_count = 0
            while not stopping.wait(0.05):
                if len(site.receiver.arrival_times) > alert_count:
                    alert_count = len(alerts := site.list_alerts())
                    for incident, alerted_at in alerts:
                        if incident["id"] not in downloads:
                            future = pool.submit(download_first_clip, api, incident["id"])
                            downloads[incident["id"]] = alerted_at, future

        poller = pool.submit(start_downloads)
        try:
            yield delays_s
        finally:
            stopping.set()
        poller.result()
    # The clips are decoded only now, so that decoding takes no CPU time from the services.
    for alerted_at, future in downloads.values():
        if download := future.result():
            mp4, arrived_at = download
            get_playable_duration(mp4)
            delays_s.append(arrived_at - alerted_at)


def format_delays(delays_s: list[float]) -> str:
    if not delays_s:
        return "no samples"
    median_s, p95_s, max_s = np.quantile(delays_s, [0.5, 0.95, 1], method="higher")
    return f"median {median_s:.1f} s, 95th percentile {p95_s:.2f} s, maximum {max_s:.1f} s"


def measure_alerts(
    directory: Path, nonviolent_clips: list[Path], fight_clips: list[Path], camera_count: int
) -> None:
    busy_count = round(camera_count / 5)
    still_streams = [
        write_stream(directory / f"still{index}", load_static_scene(clip), 14)
        for index, clip in enumerate(nonviolent_clips[:4])
    ]
    busy_scenes = list(map(load_looping_scene, nonviolent_clips[4 : 4 + busy_count]))
    busy_streams = [
        write_stream(directory / f"busy{index}", scene, 4)
        for index, scene in enumerate(busy_scenes)
    ]
    # Each fight starts at a random offset, so that it is not aligned with a window.
    offsets_s = [random.uniform(0, 2) for _ in fight_clips]
    fight_streams = [
        write_stream(
            directory / f"fight{index}",
            concatenate_scenes(busy_scenes[index % busy_count], offset_s, load_looping_scene(clip)),
            offset_s + FIGHT_DURATION_S,
        )
        for index, (clip, offset_s) in enumerate(zip(fight_clips, offsets_s, strict=True))
    ]
    with run_site() as site, measure_clip_delays(site) as clip_delays_s:
        site.add_cameras((still_streams * camera_count)[: camera_count - busy_count], "still")
        publishers = site.add_cameras(busy_streams, "busy")
        initial_counters = site.read_counters()
        for index, stream in enumerate(fight_streams):
            publishers[index % busy_count].enqueue_clips(stream)
            time.sleep(FIGHT_INTERVAL_S / busy_count)
        time.sleep(15)
        alerts = site.list_alerts()
        print(TABLE_HEADER)
        print(site.format_row(f"{camera_count}, {busy_count} busy", initial_counters))
    alert_delays_s = []
    for index, (stream, offset_s) in enumerate(zip(fight_streams, offsets_s, strict=True)):
        started_at = publishers[index % busy_count].clip_start_times[stream] + offset_s
        camera_delays_s = (
            arrived_at - started_at
            for incident, arrived_at in alerts
            if incident["camera"] == f"busy{index % busy_count}"
        )
        with suppress(StopIteration):
            alert_delays_s.append(
                next(delay_s for delay_s in camera_delays_s if 0 < delay_s < MAX_ALERT_DELAY_S)
            )
    print(f"\n{len(alert_delays_s)} of {len(fight_streams)} fights raised an alert.")
    print(f"Alerts with no fight: {len(alerts) - len(alert_delays_s)}.")
    print(f"From the fight's start to its alert: {format_delays(alert_delays_s)}.")
    print("Later than 4 s:", *(f"{delay:.2f}" for delay in sorted(alert_delays_s) if delay > 4))
    print(f"{len(clip_delays_s)} of {len(alerts)} alerts had a playable clip.")
    print(f"From an alert to its first playable clip: {format_delays(clip_delays_s)}.")


def measure_capacity(directory: Path, nonviolent_clips: list[Path]) -> None:
    print(TABLE_HEADER)
    for count, size, interval_s in ((24, FRAME_SIZE, 2), (24, FRAME_SIZE, 4), (6, (1920, 1080), 2)):
        # A loop of fewer than seven distinct keyframes would be detected as a frozen stream.
        scene = load_static_scene(nonviolent_clips[0], size)
        still_stream = write_stream(directory / "still", scene, 7 * interval_s, interval_s)
        with run_site() as site:
            site.add_cameras([still_stream] * count, "still")
            measure_steady_state(site, f"{count} still, {size[1]}p, keyframes {interval_s} s apart")
    busy_streams = [
        write_stream(directory / f"busy{index}", load_looping_scene(clip), 4)
        for index, clip in enumerate(nonviolent_clips[9:25])
    ]
    with run_site() as site:
        added_count = 0
        for count in (4, 6, 8, 12, 16):
            site.add_cameras(busy_streams[added_count:count], f"busy{added_count}-")
            measure_steady_state(site, f"{count} busy")
            added_count = count
    with run_site() as site:
        site.add_cameras(busy_streams[:4], "busy")
        recording = write_stream(directory / "upload", load_looping_scene(nonviolent_clips[33]), 60)
        for _ in range(30):
            site.stack.client.submit(recording)
        measure_steady_state(site, "4 busy, and 30 minutes of uploads")


def measure_steady_state(site: Site, label: str) -> None:
    initial_counters = site.read_counters()
    time.sleep(MEASUREMENT_DURATION_S)
    print(site.format_row(label, initial_counters), flush=True)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("dataset_directory", type=Path, help="holds violent/ and nonviolent/")
    parser.add_argument("mode", choices=("alerts", "capacity"))
    parser.add_argument("camera_count", type=int, nargs="?", default=24, help="for `alerts`")
    arguments = parser.parse_args()
    if arguments.camera_count < 3:
        parser.error(f"camera_count must be at least 3, got {arguments.camera_count}")

    random.seed(0)
    nonviolent_clips = random.sample(
        find_recordings(arguments.dataset_directory / "nonviolent"), NONVIOLENT_CLIP_COUNT
    )
    fight_clips = find_recordings(arguments.dataset_directory / "violent")
    random.shuffle(fight_clips)
    with tempfile.TemporaryDirectory() as directory:
        if arguments.mode == "alerts":
            measure_alerts(Path(directory), nonviolent_clips, fight_clips, arguments.camera_count)
        else:
            measure_capacity(Path(directory), nonviolent_clips)


if __name__ == "__main__":
    main()
