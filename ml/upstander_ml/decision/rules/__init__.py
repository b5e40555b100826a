"""The fusion rules, keyed by the values of `UPSTANDER_FUSION_RULE`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from upstander_core.config.choices import select_choice
from upstander_core.config.settings import Settings
from upstander_ml.decision.masses import VIOLENCE_THRESHOLD, MassFunction
from upstander_ml.decision.rules.bounds import compute_max_audio_weight
from upstander_ml.decision.rules.conjunctive import (
    combine_dempster,
    combine_energy,
    combine_improved_yager,
    combine_proposed,
    combine_yager,
)
from upstander_ml.decision.rules.exponential import combine_exponential

CombineFunction = Callable[..., MassFunction]


def build_rule_table(r: float) -> dict[str, CombineFunction]:
    """Map rule names to functions. `r` is the regulatory factor of the paper's equation 10."""
    return {
        "bounded": combine_proposed,  # Equation 22, with the audio weight limited by bounds.py
        "proposed": combine_proposed,  # Equation 22
        "energy": combine_energy,  # Equations 23-30
        "dempster": combine_dempster,  # Equations 8-9
        "yager": combine_yager,  # Equations 16-17
        "improved-yager": combine_improved_yager,  # Equations 18-21
        "exponential": partial(combine_exponential, r=r),  # Equations 10-15
    }


@dataclass(frozen=True, slots=True)
class FusionRule:
    name: str
    combine_masses: CombineFunction
    # The strict reading of the fusion paper's section 3.3.1: violence requires both sources.
    is_strict: bool

    @classmethod
    def from_settings(cls, settings: Settings) -> "FusionRule":
        combine_masses = select_choice(
            build_rule_table(settings.fusion_r), settings.fusion_rule, "UPSTANDER_FUSION_RULE"
        )
        return cls(settings.fusion_rule, combine_masses, is_strict=settings.calm_sound_means_play)

    def compute_audio_weight(self, video_reliability: float, audio_reliability: float) -> float:
        """Return the reliability with which the audio probability is discounted."""
        if self.name != "bounded":
            return audio_reliability
        return min(audio_reliability, compute_max_audio_weight(video_reliability))

    def fuse_masses(self, video: MassFunction, audio: MassFunction) -> MassFunction:
        """Combine both sources. In strict mode, a non-violent source is returned unchanged."""
        less_violent = min(video, audio, key=lambda source: source.probability)
        if self.is_strict and less_violent.probability < VIOLENCE_THRESHOLD:
            return less_violent
        return self.combine_masses(video, audio)
