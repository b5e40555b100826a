"""Decodes a span's video and finds each window's proposals. It runs in the decoder process."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import TypeVar

from upstander_core.media.clip import Clip
from upstander_core.media.enhancement import enhance_frames
from upstander_core.media.frames import decode_frame_windows
from upstander_core.media.full_resolution import FullResolutionDecoder
from upstander_core.media.rotation import rotate_frames, unrotate_box
from upstander_core.media.shots import Frame, FrameWindow
from upstander_core.media.visibility import find_visibility_fault
from upstander_core.schemas.messages import Interval, Span
from upstander_ml.proposals.areas import Area
from upstander_ml.proposals.mosaic import find_tiles
from upstander_ml.proposals.observations import Observation, Proposal
from upstander_ml.proposals.zoom import crop_full_frames, find_active_areas

_Inputs = TypeVar("_Inputs")
_ProposalFinder = Callable[[list[Frame]], tuple[Proposal[_Inputs], ...]]
_WHOLE_FRAME = Area(0, 0, 1, 1)


def read_video_observations(
    clip: Clip, span: Span, find_proposals: _ProposalFinder[_Inputs]
) -> Iterator[Observation[_Inputs] | Interval]:
    """Yield one observation per window, then each interval of missing or corrupt frames."""
    with closing(FullResolutionDecoder(clip, span)) as decoder:
        for window in decode_frame_windows(clip, span):
            if isinstance(window, Interval):
                yield window
                continue
            # The whole frame is the fallback, also if its areas turn out to have no motion.
            proposals = _find_area_proposals(window, _crop_areas(window, decoder), find_proposals)
            proposals = proposals or _find_area_proposals(
                window, [(_WHOLE_FRAME, window.frames)], find_proposals
            )
            fault = find_visibility_fault(window.frames, has_motion=bool(proposals))
            yield Observation(window.interval, proposals, visibility_fault=fault)


def _find_area_proposals(
    window: FrameWindow,
    crops: Iterable[tuple[Area, list[Frame]]],
    find_proposals: _ProposalFinder[_Inputs],
) -> tuple[Proposal[_Inputs], ...]:
    """Correct each area's frames, and return their proposals with boxes on the displayed frame."""
    turns = window.quarter_turns
    return tuple(
        Proposal(proposal.inputs, area.to_frame_box(unrotate_box(proposal.box, turns)))
        for area, frames in crops
        for proposal in find_proposals(enhance_frames(rotate_frames(frames, turns)))
    )


def _crop_areas(
    window: FrameWindow, decoder: FullResolutionDecoder
) -> Iterator[tuple[Area, list[Frame]]]:
    """Yield the tiles of a mosaic, or the small active areas of high-resolution video."""
    if tiles := find_tiles(window.frames[0].rgb):
        for tile in tiles:
            yield tile, [Frame(frame.time_s, tile.crop_image(frame.rgb)) for frame in window.frames]
    elif areas := find_active_areas(window):
        yield from zip(areas, crop_full_frames(decoder, window.frames, areas), strict=True)
