"""Measures whether a 2 s fight is detected when inserted into 10 minutes of non-violent clips.

benchmarks/README.md describes the method.
"""

import argparse
import random
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.support.clips import load_scene, write_clip
from upstander import Analysis, Analyzer, Settings
from upstander_core.schemas.messages import Interval
from upstander_ml.decision.rules.bounds import VIOLENT_VIDEO_BOUND
from upstander_ml.training.candidates import parse_candidate
from upstander_ml.training.examples import Dataset
from upstander_ml.training.fitting import Fitter
from upstander_ml.training.manifest import LabelledClip, read_labelled_clips

HELD_OUT_FOLDS = (0, 1)
FIGHT_SET = "surveillance-fight"
BACKGROUND_DURATION_S = 600
FRAME_RATE = 25
MIN_OVERLAP_S = 0.25


class Excerpt(NamedTuple):
    path: Path
    duration_s: float


class Background:
    """The sequence of non-violent excerpts into which a fight is inserted."""

    def __init__(self) -> None:
        self.paths: list[Path] = []
        self.start_times_s: list[float] = []
        self.duration_s = 0.0

    def append_excerpt(self, excerpt: Excerpt) -> None:
        self.paths.append(excerpt.path)
        self.start_times_s.append(self.duration_s)
        self.duration_s += excerpt.duration_s


def train_head(clips: list[LabelledClip], heads_directory: Path, cache: Path | None) -> None:
    """Train the default video head without `HELD_OUT_FOLDS`, and write it to `heads_directory`."""
    training_clips = [clip for clip in clips if clip.fold not in HELD_OUT_FOLDS]
    candidate = parse_candidate(Settings().video_detector)
    examples = Dataset(training_clips, Settings(), cache).get_examples("video", candidate.detector)
    head = Fitter(candidate, Settings()).fit_head(examples)
    (heads_directory / candidate.detector.shipped_head_path.name).write_bytes(head.to_bytes())


def write_excerpt(clip: LabelledClip, path: Path) -> Excerpt:
    """Re-encode the start of `clip` at a fixed size and frame rate, without audio."""
    draw_frame, duration_s = load_scene(clip.path, (640, 360))
    duration_s = round(min(duration_s, 2 if clip.violent else 10) * FRAME_RATE) / FRAME_RATE
    write_clip(path, draw_frame, duration_s, fps=FRAME_RATE, encoder_options={"preset": "veryfast"})
    return Excerpt(path, duration_s)


def concatenate_files(paths: list[Path], output_directory: Path) -> Path:
    """Join MPEG-TS files, a format that allows bytewise concatenation."""
    output_path = output_directory / "concatenated.ts"
    output_path.write_bytes(b"".join(path.read_bytes() for path in paths))
    return output_path


def list_segments(analysis: Analysis, offset_s: float = 0) -> list[Interval]:
    return [
        Interval(segment.start_s + offset_s, segment.end_s + offset_s)
        for segment in analysis.segments
    ]


def has_overlap(first: Interval, second: Interval) -> bool:
    return min(first.end_s, second.end_s) - max(first.start_s, second.start_s) > MIN_OVERLAP_S


def format_interval(interval: Interval) -> str:
    return f"{interval.start_s:.1f} to {interval.end_s:.1f} s"


def report_false_segments(analyzer: Analyzer, background: Background, directory: Path) -> None:
    """Print how many false segments the concatenation adds to those of the separate clips."""
    analyses = zip(analyzer.analyze_many(background.paths), background.start_times_s, strict=True)
    separate_segments = [
        segment for analysis, start_s in analyses for segment in list_segments(analysis, start_s)
    ]
    segments = list_segments(analyzer.analyze(concatenate_files(background.paths, directory)))
    new_count = sum(
        not any(has_overlap(segment, other) for other in separate_segments) for segment in segments
    )
    print(
        f"{len(background.paths)} non-violent clips, {background.duration_s:.0f} s in total,"
        f" give {len(separate_segments)} segments when analysed separately."
    )
    print(f"Concatenated, they give {len(segments)} segments, of which {new_count} are new.")


def report_inserted_fights(
    analyzer: Analyzer,
    background: Background,
    fights: list[Excerpt],
    directory: Path,
    rng: random.Random,
) -> None:
    """Insert five confidently detected fights, evenly spaced by rank, and print their segments."""
    analyses = analyzer.analyze_many(fight.path for fight in fights)
    confident_fights = sorted(
        (analysis.probability, fight)
        for analysis, fight in zip(analyses, fights, strict=True)
        if (analysis.probability or 0) >= VIOLENT_VIDEO_BOUND
    )
    print(
        f"{len(confident_fights)} of {len(fights)} fights score {VIOLENT_VIDEO_BOUND} or more"
        " when analysed separately."
    )
    print("| Probability of the fight clip | Inserted at | Overlapping segment |\n|---|---|---|")
    for rank in np.linspace(len(confident_fights) - 1, 0, 5).round().astype(int):
        probability, fight = confident_fights[rank]
        index = rng.randrange(len(background.paths))
        paths = [*background.paths[:index], fight.path, *background.paths[index:]]
        start_s = background.start_times_s[index]
        expected = Interval(start_s, start_s + fight.duration_s)
        segments = list_segments(analyzer.analyze(concatenate_files(paths, directory)))
        detected = ", ".join(
            format_interval(segment) for segment in segments if has_overlap(segment, expected)
        )
        print(f"| {probability:.3f} | {format_interval(expected)} | {detected or 'none'} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hidden_fight", description=__doc__)
    parser.add_argument("manifest", type=Path, help="the video manifest")
    parser.add_argument("feature_cache", type=Path, nargs="?", help="the feature cache directory")
    arguments = parser.parse_args()

    clips, rng = read_labelled_clips([arguments.manifest]), random.Random(0)
    held_out_clips = [clip for clip in clips if clip.fold in HELD_OUT_FOLDS]
    rng.shuffle(held_out_clips)
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        train_head(clips, directory, arguments.feature_cache)
        background, fights = Background(), []
        for index, clip in enumerate(held_out_clips):
            path = directory / f"{index}.ts"
            if clip.violent and clip.set == FIGHT_SET:
                fights.append(write_excerpt(clip, path))
            elif not clip.violent and background.duration_s < BACKGROUND_DURATION_S:
                background.append_excerpt(write_excerpt(clip, path))

        with Analyzer(Settings(heads_dir=directory)) as analyzer:
            report_false_segments(analyzer, background, directory)
            report_inserted_fights(analyzer, background, fights, directory, rng)


if __name__ == "__main__":
    main()
