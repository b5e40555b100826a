"""Measures the speed of each non-default detector through Python, the CLI and HTTP."""

import os
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.arguments import add_clips_argument, create_parser
from benchmarks.speed import CLIENT_COUNT, WARM_UP_CLIP_COUNT, measure_duration, require_done
from tests.support.cli import format_settings_as_environment, run_cli
from tests.support.stack import Stack
from upstander import Analyzer, Settings
from upstander_core.media.discovery import find_recordings

CLIP_COUNT = 60
DETECTOR_PAIRS = [("dt-svm", "off"), ("dt-svm-mog2", "off"), ("dt-svm", "mfcc-cnn"), ("c3d", "off")]


def measure_speeds(
    settings: dict[str, str], clips: list[Path], warm_up_clips: list[Path]
) -> list[float]:
    """Return real-time factors: Python on one core, then Python, the CLI and HTTP on all cores."""
    environment = format_settings_as_environment(settings)
    cores, times_s, analyses = os.sched_getaffinity(0), [], []
    for allowed_cores in ({min(cores)}, cores):
        os.sched_setaffinity(0, allowed_cores)
        with Analyzer(Settings(**settings)) as analyzer:
            list(analyzer.analyze_many(warm_up_clips))
            analyses.clear()
            times_s.append(measure_duration(lambda: analyses.extend(analyzer.analyze_many(clips))))
        require_done(analyses)
    times_s.append(
        measure_duration(lambda: run_cli("analyze", *clips, **environment).check_returncode())
    )
    with (
        tempfile.TemporaryDirectory() as directory,
        Stack(Path(directory), **environment) as stack,
        ThreadPoolExecutor(CLIENT_COUNT) as pool,
    ):
        list(pool.map(stack.client.analyze, warm_up_clips))
        times_s.append(
            measure_duration(lambda: require_done([*pool.map(stack.client.analyze, clips)]))
        )
    return [sum(analysis.duration_s for analysis in analyses) / time_s for time_s in times_s]


def main() -> None:
    parser = create_parser(__doc__)
    add_clips_argument(parser)
    parser.add_argument("heads_directory", help="holds a head for the c3d detector")
    arguments = parser.parse_args()

    sampled_clips = random.Random(1).sample(
        find_recordings(arguments.clips_directory), CLIP_COUNT + WARM_UP_CLIP_COUNT
    )
    print("| Video | Audio | Python, one core | Python | CLI, with start-up | HTTP |")
    for video, audio in DETECTOR_PAIRS:
        settings = {
            "video_detector": video,
            "audio_detector": audio,
            "heads_dir": arguments.heads_directory,
        }
        speeds = measure_speeds(settings, sampled_clips[:CLIP_COUNT], sampled_clips[CLIP_COUNT:])
        cells = " | ".join(f"{speed:.0f}" for speed in speeds)
        print(f"| `{video}` | `{audio}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
