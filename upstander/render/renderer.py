"""Renders the annotated clip in a decoder process, with the same limits as an analysis."""

from contextlib import closing
from pathlib import Path

from upstander.render.encoding import encode_annotated_clip
from upstander_core.config.settings import Settings
from upstander_core.media.clip import Clip
from upstander_core.media.decoder import Decoder
from upstander_core.schemas.analysis import Analysis
from upstander_core.schemas.errors import MediaError
from upstander_core.storage.atomic_write import write_atomically
from upstander_ml.inference.progress import show_progress_bar


def render_annotated_clip(
    input_path: Path, analysis: Analysis, output_path: Path, settings: Settings
) -> None:
    """Write the annotated clip. On failure, raise MediaError and leave `output_path` unchanged."""
    if analysis.evidence is None or analysis.violent is None:
        raise MediaError("no_video", "The analysis has no video verdict to draw.")
    clip = Clip(input_path.absolute(), settings.limits)
    duration_s, rendered_s = analysis.duration_s or 0, 0.0
    with (
        write_atomically(output_path.absolute()) as temporary_path,
        closing(Decoder(settings.decode_timeout_s)) as decoder,
        show_progress_bar("Drawing", 1, delay_s=10) as advance,
    ):
        for time_s in decoder.run_reader(
            encode_annotated_clip, clip, analysis, analysis.evidence, temporary_path
        ):
            if rendered_s < time_s <= duration_s:
                advance((time_s - rendered_s) / duration_s)
                rendered_s = time_s
