"""Decodes, annotates and encodes the clip. This module runs in the decoder process."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from upstander.render.annotator import FrameAnnotator
from upstander_core.media.audio import decode_audio_track
from upstander_core.media.clip import Clip
from upstander_core.media.encoding import write_mp4
from upstander_core.media.frames import decode_frames
from upstander_core.media.plan import read_plan
from upstander_core.schemas.analysis import Analysis, Evidence


def encode_annotated_clip(
    clip: Clip, analysis: Analysis, evidence: Evidence, output_path: Path
) -> Iterator[float]:
    """Write the MP4 file, and yield the position in seconds to report progress."""
    (plan,) = read_plan(clip)
    frames = (frame for span in plan.video for frame in decode_frames(clip, span))
    first_frame = next(frames)
    annotator = FrameAnnotator(analysis, evidence, first_frame[1].shape)
    annotated_frames = (
        (time_s, annotator.annotate_frame(time_s, rgb))
        for time_s, rgb in itertools.chain([first_frame], frames)
    )
    audio = ((span.start_s, decode_audio_track(clip, span)) for span in plan.audio)
    has_audio = evidence.audio.status in ("analysed", "silent")
    return write_mp4(output_path, annotated_frames, plan.frame_rate, audio if has_audio else None)
