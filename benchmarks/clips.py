"""Measures the time from an alert to its playable clip while the video service has a backlog."""

import tempfile
import time
from pathlib import Path

from benchmarks.arguments import create_parser
from benchmarks.cameras import (
    FIGHT_DURATION_S,
    TABLE_HEADER,
    format_delays,
    load_looping_scene,
    measure_clip_delays,
    run_site,
    write_stream,
)
from upstander_core.media.discovery import find_recordings

CAMERA_COUNT = 12
FIGHT_INTERVAL_S = 4
UPLOAD_MINUTES = 30


def write_streams(directory: Path, clip_directory: Path, duration_s: float) -> list[Path]:
    clips = find_recordings(clip_directory)[::10][:CAMERA_COUNT]
    return [write_stream(directory / c.stem, load_looping_scene(c), duration_s) for c in clips]


def measure_clips(directory: Path, dataset_directory: Path) -> None:
    busy_streams = write_streams(directory, dataset_directory / "nonviolent", 4)
    fight_streams = write_streams(directory, dataset_directory / "violent", FIGHT_DURATION_S)
    upload = write_stream(directory / "upload", load_looping_scene(busy_streams[0]), 60)
    with run_site() as site, measure_clip_delays(site) as clip_delays_s:
        publishers = site.add_cameras(busy_streams, "busy")
        for _ in range(UPLOAD_MINUTES):
            site.stack.client.submit(upload)
        initial_counters = site.read_counters()
        for publisher, stream in zip(publishers, fight_streams, strict=True):
            publisher.enqueue_clips(stream)
            time.sleep(FIGHT_INTERVAL_S)
        time.sleep(20)
        alert_count = len(site.list_alerts())
        print(TABLE_HEADER)
        print(site.format_row(f"{CAMERA_COUNT} busy, with uploads", initial_counters))
    print(f"{len(clip_delays_s)} of {alert_count} alerts had a playable clip.")
    print(f"From an alert to its first playable clip: {format_delays(clip_delays_s)}.")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("dataset_directory", type=Path, help="holds violent/ and nonviolent/")
    dataset_directory = parser.parse_args().dataset_directory
    with tempfile.TemporaryDirectory() as directory:
        measure_clips(Path(directory), dataset_directory)


if __name__ == "__main__":
    main()
