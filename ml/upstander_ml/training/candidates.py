"""Parses a detector with its training options, as in `--detector dt-svm:kernel=rbf,tree=none`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from upstander_core.config.choices import select_choice
from upstander_core.config.settings import Settings
from upstander_core.schemas.errors import SetupError
from upstander_core.schemas.messages import Medium
from upstander_ml.heads.trainer import Trainer
from upstander_ml.inference.audio_detectors import AUDIO_DETECTORS
from upstander_ml.inference.detector import DetectorFactory
from upstander_ml.inference.models import select_detectors
from upstander_ml.inference.video_detectors import VIDEO_DETECTORS


@dataclass(frozen=True, slots=True)
class Candidate:
    """A detector to train or evaluate. `label` is the `--detector` value that selected it."""

    label: str
    medium: Medium
    detector: DetectorFactory
    trainer: Trainer

    @property
    def is_trained(self) -> bool:
        """Whether a head is trained on the data. Otherwise the installed head is used unchanged."""
        return self.trainer.fit != "none"

    @property
    def environment_assignment(self) -> str:
        """The environment variable assignment that selects this detector."""
        return f"UPSTANDER_{self.medium.upper()}_DETECTOR={self.label.partition(':')[0]}"


def parse_candidate(text: str, adapt: bool = False) -> Candidate:
    name, _, options_text = text.partition(":")
    detector = select_choice(VIDEO_DETECTORS | AUDIO_DETECTORS, name, "--detector")
    # A comma that is not followed by `NAME=` is part of a value, such as a path.
    pairs = (pair.partition("=") for pair in re.split(r",\s*(?=\w+=)", options_text) if pair)
    options = ({"fit": "adapt"} if adapt else {}) | {key: value for key, _, value in pairs}
    try:
        trainer = detector.trainer.model_validate(options)
    except ValidationError as error:
        first_error = error.errors()[0]
        if first_error["type"] == "extra_forbidden":
            cause = f"unknown option; the options are {', '.join(detector.trainer.model_fields)}"
        else:
            cause = f"{first_error['msg']}, got {first_error['input']!r}"
        raise SetupError(f"--detector {name}, {first_error['loc'][0]}: {cause}.") from None
    if trainer.fit == "adapt" and not trainer.supports_adaptation:
        raise SetupError(f"{name} cannot be adapted (fit=adapt), only trained from scratch.")
    return Candidate(text, "video" if name in VIDEO_DETECTORS else "audio", detector, trainer)


def add_default_candidates(
    candidates: Sequence[Candidate], settings: Settings, adapt: bool
) -> list[Candidate]:
    """Return `candidates` plus the configured detector of each enabled medium that they omit."""
    default_names = {"video": settings.video_detector, "audio": settings.audio_detector}
    covered_media = {candidate.medium for candidate in candidates}
    missing_media = [medium for medium in select_detectors(settings) if medium not in covered_media]
    return [
        *candidates,
        *(parse_candidate(default_names[medium], adapt) for medium in missing_media),
    ]
