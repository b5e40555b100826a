"""Measures the time and memory needed to analyse 10 and 100 minutes of 720p H.264."""

import random
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

from benchmarks.arguments import add_clips_argument, create_parser
from tests.support.clips import load_scene, write_clip
from tests.support.stack import Stack
from upstander import Analysis
from upstander_core.media.arrays import Image
from upstander_core.media.discovery import find_recordings

FRAME_SIZE = (1280, 720)
BLOCK_DURATION_S = 120
SCENE_DURATION_S = 10
MOTION_DURATION_S = 2
ENCODER_OPTIONS = {"b": "2M", "maxrate": "2M", "bufsize": "4M", "preset": "veryfast"}


def write_block(path: Path, clips: list[Path]) -> None:
    """Write a block in which each clip plays for 2 s, then repeats one frame for 8 s.

    Sensor noise keeps the bit rate at that of a real camera.
    """
    scenes = [load_scene(clip, FRAME_SIZE)[0] for clip in clips]
    width, height = FRAME_SIZE
    noise = np.random.default_rng(0).integers(0, 8, (7, height, width, 1), np.uint8).repeat(3, 3)

    def draw_frame(time_s: float) -> Image:
        frame = scenes[int(time_s // SCENE_DURATION_S)](
            min(time_s % SCENE_DURATION_S, MOTION_DURATION_S)
        )
        return cv2.add(frame, noise[round(time_s * 25) % len(noise)])

    write_clip(
        path,
        draw_frame,
        BLOCK_DURATION_S,
        fps=25,
        keyframe_interval=50,
        encoder_options=ENCODER_OPTIONS,
    )


def repeat_block(block: Path, path: Path, minutes: int) -> Path:
    with av.open(path, "w") as output:
        for index in range(minutes * 60 // BLOCK_DURATION_S):
            with av.open(block) as source:
                video = source.streams.video[0]
                stream = output.streams[0] if index else output.add_stream_from_template(video)
                offset = round(index * BLOCK_DURATION_S / video.time_base)
                for packet in filter(lambda packet: packet.size, source.demux(video)):
                    packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                    packet.stream = stream
                    output.mux(packet)
    return path


def measure_cli(path: Path) -> tuple[float, float, Analysis]:
    """Return the seconds including start-up, the peak total RSS in MB, and the analysis."""
    command = [sys.executable, "-m", "upstander", "analyze", "--json", path]
    with tempfile.TemporaryFile() as output:
        started_at, peak_bytes = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=output)
        while process.poll() is None:
            with suppress(psutil.Error):
                process_tree = [process, *process.children()]
                peak_bytes = max(
                    peak_bytes, sum(member.memory_info().rss for member in process_tree)
                )
            time.sleep(0.25)
        elapsed_s = time.perf_counter() - started_at
        output.seek(0)
        return elapsed_s, peak_bytes / 1e6, Analysis.model_validate_json(output.read())


def print_row(name: str, elapsed_s: float, analysis: Analysis, memory: str = "") -> None:
    if analysis.evidence is None or analysis.duration_s is None or analysis.warnings:
        raise SystemExit(f"The analysis is incomplete: {analysis.error or analysis.warnings}")
    moving_fraction = np.mean(
        [bool(window.box) for window in analysis.evidence.video.windows or []]
    )
    speed = analysis.duration_s / elapsed_s
    print(
        f"| {name} | {moving_fraction:.0%} | {elapsed_s:.1f} s | {speed:.1f} | {memory} |",
        flush=True,
    )


def main() -> None:
    parser = create_parser(__doc__)
    add_clips_argument(parser)
    arguments = parser.parse_args()

    clips = random.Random(0).sample(
        find_recordings(arguments.clips_directory), BLOCK_DURATION_S // SCENE_DURATION_S
    )
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        write_block(block := directory / "block.mp4", clips)
        print(f"{block.stat().st_size * 8 / BLOCK_DURATION_S / 1e6:.2f} Mbit/s")
        print(
            "| What | Moving windows | Time | Times real time | Peak memory |\n" + "|---" * 5 + "|"
        )
        measure_cli(clips[0])
        for minutes in (10, 100):
            elapsed_s, peak_mb, analysis = measure_cli(
                repeat_block(block, directory / f"{minutes}.mp4", minutes)
            )
            print_row(f"CLI, {minutes} minutes", elapsed_s, analysis, f"{peak_mb:.0f} MB")

        with Stack(directory) as stack:
            started_at = time.perf_counter()
            long_analysis = stack.client.submit(directory / "10.mp4")
            while stack.client.get(long_analysis.id, wait_s=0.5).progress < 0.3:
                pass
            short_started_at = time.perf_counter()
            short_analysis = stack.client.analyze(clips[0])
            short_elapsed_s = time.perf_counter() - short_started_at
            long_analysis = stack.client.wait(long_analysis.id)
            print_row("HTTP, 10 minutes", time.perf_counter() - started_at, long_analysis)
            print_row("HTTP, a 2 s clip sent meanwhile", short_elapsed_s, short_analysis)


if __name__ == "__main__":
    main()
