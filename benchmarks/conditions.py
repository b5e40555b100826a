"""Measures detection on clips that are re-encoded under difficult camera conditions.

For each condition, it counts the clips with a window at the default incident threshold, and the
results that declare that the video cannot be classified.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.arguments import create_parser
from upstander_core.media.discovery import find_recordings
from upstander_core.schemas.camera import OPEN_THRESHOLDS

LABELS = ("violent", "nonviolent")
DEFAULT_CONDITIONS = ("reference", "1-fps", "dark-noise", "small-in-4k", "mosaic-3x3")
DURATION_S = 4

# The conditions script has no options. This runs it with an `ffmpeg` function that skips existing
# and unselected outputs, trims the others, and encodes large frames with the fastest preset.
SCRIPT_WRAPPER = r"""
ffmpeg() {
  local output=${!#} options=(-t "$DURATION_S")
  [[ " reference $CONDITIONS " == *" ${output%.mp4} "* && ! -e $output ]] || return 0
  case $output in *4k* | mosaic*) options+=(-preset ultrafast) ;; esac
  command ffmpeg "${@:1:$#-1}" "${options[@]}" "partial-$output" && mv "partial-$output" "$output"
}
export -f ffmpeg
exec bash "$@"
"""


def select_clips(directory: Path, skip_count: int, clip_count: int) -> list[Path]:
    clips = sorted(find_recordings(directory))
    random.Random(0).shuffle(clips)
    return clips[skip_count : skip_count + clip_count]


def write_variants(script: Path, clip: Path, conditions: Sequence[str], directory: Path) -> Path:
    environment = os.environ | {"CONDITIONS": " ".join(conditions), "DURATION_S": str(DURATION_S)}
    command = ["bash", "-c", SCRIPT_WRAPPER, "bash", str(script), str(clip), str(directory)]
    subprocess.run(command, env=environment, check=True)
    return directory


def analyze_files(checkout: Path, paths: Sequence[Path]) -> list[dict[str, Any]]:
    """Run `upstander analyze` from the source in `checkout`, and return the analyses as JSON."""
    import_path = os.pathsep.join(str(checkout / name) for name in (".", "core", "ml"))
    result = subprocess.run(
        [sys.executable, "-P", "-m", "upstander", "analyze", "--json", *map(str, paths)],
        env=os.environ | {"PYTHONPATH": import_path},
        stdout=subprocess.PIPE,
        check=False,  # The exit status is 1 if an analysis failed.
    )
    analyses = [json.loads(line) for line in result.stdout.splitlines()]
    if len(analyses) != len(paths):
        sys.exit(f"{checkout} gave {len(analyses)} analyses, expected {len(paths)}.")
    return analyses


def reaches_threshold(analysis: dict[str, Any]) -> bool:
    windows = analysis["evidence"]["video"]["windows"] if analysis["status"] == "done" else []
    return any(window["fused_probability"] >= OPEN_THRESHOLDS["normal"] for window in windows)


def format_counts(fights: list[dict[str, Any]], nonviolent: list[dict[str, Any]]) -> str:
    counts = [
        sum(map(reaches_threshold, fights)),
        sum(map(reaches_threshold, nonviolent)),
        sum(analysis["status"] == "failed" for analysis in fights + nonviolent),
        sum(analysis["scene"] == "calm" for analysis in fights),
    ]
    return " | ".join(map(str, counts))


def parse_arguments() -> argparse.Namespace:
    parser = create_parser(__doc__)
    parser.add_argument("script", type=Path, help="run as SCRIPT CLIP DIRECTORY; needs ffmpeg")
    parser.add_argument("clips_directory", type=Path, help="contains violent/ and nonviolent/")
    parser.add_argument("cache_directory", type=Path, help="keeps the variants between runs")
    parser.add_argument("--conditions", nargs="+", default=DEFAULT_CONDITIONS)
    parser.add_argument("--count", type=int, default=30, help="clips of each label")
    parser.add_argument("--skip", type=int, default=10, help="clips of each label kept for tuning")
    parser.add_argument(
        "--checkouts",
        nargs="*",
        type=lambda path: Path(path).resolve(),
        default=[Path(__file__).parents[1]],
        help="the source trees to compare (default: this one)",
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    fights, nonviolent = (
        [
            write_variants(
                arguments.script,
                clip,
                arguments.conditions,
                arguments.cache_directory / label / clip.stem,
            )
            for clip in select_clips(
                arguments.clips_directory / label, arguments.skip, arguments.count
            )
        ]
        for label in LABELS
    )
    print(
        f"| Condition | Checkout | Fights detected, of {len(fights)} | False alarms, of"
        f" {len(nonviolent)} | Unusable | Fights reported as non-violent | Seconds |\n{'|---' * 7}|"
    )
    for condition in arguments.conditions:
        paths = [directory / f"{condition}.mp4" for directory in fights + nonviolent]
        for checkout in arguments.checkouts:
            started_at = time.monotonic()
            analyses = analyze_files(checkout, paths)
            counts = format_counts(analyses[: len(fights)], analyses[len(fights) :])
            duration_s = time.monotonic() - started_at
            print(f"| {condition} | {checkout.name} | {counts} | {duration_s:.0f} |", flush=True)


if __name__ == "__main__":
    main()
