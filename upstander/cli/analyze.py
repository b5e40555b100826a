"""`upstander analyze`: analyse recordings locally and print the results."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from upstander.local import Analyzer
from upstander_core.config.settings import load_settings
from upstander_core.media.discovery import find_recordings
from upstander_core.schemas.analysis import Analysis
from upstander_core.schemas.errors import MediaError, SetupError
from upstander_ml.inference.progress import print_above_bar, show_progress_bar

_ROW_FORMAT = "{:<9} {:>11}  {:>5}  {:>8}  {}"
_TABLE_HEADER = _ROW_FORMAT.format("VERDICT", "PROBABILITY", "VIDEO", "AUDIO", "FILE")


def analyze_recordings(
    paths: Annotated[list[str], typer.Argument(help="Files, or directories to search.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON analysis per line.")
    ] = False,
    render: Annotated[
        Path | None, typer.Option(help="Also write the clip, annotated with its evidence, as MP4.")
    ] = None,
) -> None:
    """Analyse recordings locally, with no server. The exit status is 1 if any failed."""
    files = [file for path in paths for file in _expand_path(path)]
    if render:
        _validate_render_option(render, len(files))
    any_failed = False
    with Analyzer() as analyzer, show_progress_bar("Analysing", len(files), delay_s=10) as advance:
        if not as_json:
            print_above_bar(_TABLE_HEADER)
        for analysis in analyzer.analyze_many(files, advance):
            any_failed |= analysis.status == "failed"
            print_above_bar(
                analysis.model_dump_json(ensure_ascii=True) if as_json else _format_rows(analysis)
            )
    if render:
        _render_or_exit(Path(files[0]), analysis, render)
    raise typer.Exit(1 if any_failed else 0)


def _expand_path(path: str) -> list[str]:
    """Return the recordings in a directory, or any other path unchanged."""
    if not Path(path).is_dir():
        return [path]
    if recordings := find_recordings(Path(path)):
        return list(map(str, recordings))
    raise SetupError(f"There are no recordings in {path}.")


def _validate_render_option(output_path: Path, file_count: int) -> None:
    if file_count > 1:
        raise SetupError(f"--render requires exactly one recording, got {file_count}.")
    if output_path.suffix.lower() != ".mp4":
        raise SetupError(f"--render requires a file name that ends in .mp4, got {output_path}.")
    # The two paths in `--render a.mp4 b.mp4` are easily swapped, and footage may be evidence.
    if output_path.exists():
        raise SetupError(f"{output_path} already exists, and --render never overwrites a file.")


def _render_or_exit(input_path: Path, analysis: Analysis, output_path: Path) -> None:
    from upstander.render.renderer import render_annotated_clip

    try:
        render_annotated_clip(input_path, analysis, output_path, load_settings())
    except MediaError as error:
        print(f"upstander: {output_path} was not written. {error}", file=sys.stderr)
        raise typer.Exit(1) from None


def _format_rows(analysis: Analysis) -> str:
    """Format one table row for the verdict, and one for each segment, warning and error."""
    video_cell = audio_cell = "-"
    if evidence := analysis.evidence:
        video_cell = _format_probability(evidence.video.probability)
        audio_cell = _format_probability(evidence.audio.probability, default=evidence.audio.status)
    verdict_row = _ROW_FORMAT.format(
        "failed" if analysis.error else analysis.scene or "no video",
        _format_probability(analysis.probability),
        video_cell,
        audio_cell,
        _escape_control_characters(analysis.file or ""),
    )
    notes = [
        f"violence from {segment.start_s:.1f} s to {segment.end_s:.1f} s"
        for segment in analysis.segments
    ]
    notes += [f"warning: {warning.message}" for warning in analysis.warnings]
    if analysis.error:
        notes.append(f"{analysis.error.code}: {analysis.error.message}")
    note_rows = [_ROW_FORMAT.format("", "", "", "", f"  {note}") for note in notes]
    return "\n".join([verdict_row, *note_rows])


def _format_probability(probability: float | None, default: str = "-") -> str:
    return default if probability is None else f"{probability:.2f}"


def _escape_control_characters(text: str) -> str:
    """Escape unprintable characters, so that a file name cannot inject terminal commands."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
