"""Decodes a span's audio and proposes its active windows. It runs in the decoder process."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from upstander_core.media.arrays import FloatArray
from upstander_core.media.audio import decode_audio_windows
from upstander_core.media.clip import Clip
from upstander_core.schemas.messages import Span
from upstander_ml.proposals.audio_activity import detect_activity
from upstander_ml.proposals.audio_augmentation import Augmentation
from upstander_ml.proposals.observations import Observation, Proposal

# Loudness is normalised because it depends on the microphone's gain and distance, not on the event.
_TARGET_RMS = 0.05


def read_audio_proposals(clip: Clip, span: Span) -> Iterator[Observation[FloatArray]]:
    """Yield one observation per window, with one proposal if the window has audio activity."""
    for window in decode_audio_windows(clip, span):
        activity = detect_activity(window.samples)
        proposals = (Proposal(_normalize_loudness(window.samples)),) if activity.is_active else ()
        yield Observation(window.interval, proposals, activity.has_voice)


def read_augmented_audio_proposals(
    augmentations: Sequence[Augmentation], clip: Clip, span: Span
) -> Iterator[Observation[FloatArray]]:
    """Yield one observation per active window and augmentation, seeded by the window's samples."""
    for observation in read_audio_proposals(clip, span):
        for proposal in observation.proposals:
            rng = np.random.default_rng(zlib.crc32(proposal.inputs.tobytes()))
            for augment in augmentations:
                samples = _normalize_loudness(augment(proposal.inputs, rng))
                yield replace(observation, proposals=(Proposal(samples),))


def _normalize_loudness(samples: FloatArray) -> FloatArray:
    return samples * (_TARGET_RMS / float(samples.std()))
