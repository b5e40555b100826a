"""Builds the report of `upstander evaluate`: the metrics of each run, for each set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    Field,
    InstanceOf,
    SerializerFunctionWrapHandler,
    computed_field,
    model_serializer,
)

from upstander_core.media.arrays import FloatArray
from upstander_core.schemas.analysis import Analysis
from upstander_core.schemas.camera import Sensitivity
from upstander_ml.evaluation.cross_validation import Run
from upstander_ml.evaluation.headline import DEFAULT_TARGET_RATES, Headline, compute_headline
from upstander_ml.evaluation.metrics import Gain, Metrics, compute_gain, compute_metrics
from upstander_ml.evaluation.replay import IncidentMetrics, replay_incidents
from upstander_ml.training.manifest import LabelledClip


@dataclass(frozen=True)
class Scores:
    """The labels and probabilities of one set in one run, each of shape (clips,).

    `video` and `audio` are NaN where that source gave no probability.
    """

    clips: list[LabelledClip]
    labels: NDArray[np.bool]
    fused: FloatArray
    video: FloatArray
    audio: FloatArray


class SetMetrics(Metrics):
    """The metrics of one set.

    The inherited fields measure the fused probability, or the audio probability of a clip without
    video. `video` and `audio` measure each source separately.
    """

    video: Metrics | None
    audio: Metrics | None
    gain_over_video: Gain | None


class RunMetrics(BaseModel):
    video: str
    audio: str
    rule: str
    split: str
    headline: Headline | None
    sets: dict[str, SetMetrics]
    incidents: dict[Sensitivity, IncidentMetrics]
    scores: dict[str, InstanceOf[Scores]] = Field(exclude=True)


class Report(BaseModel):
    runs: list[RunMetrics]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def headline(self) -> Headline | None:
        """The headline of the first run."""
        return self.runs[0].headline

    @computed_field  # type: ignore[prop-decorator]
    @property
    def sets(self) -> dict[str, SetMetrics]:
        """The set metrics of the first run."""
        return self.runs[0].sets

    @computed_field  # type: ignore[prop-decorator]
    @property
    def incidents(self) -> dict[Sensitivity, IncidentMetrics]:
        """The incident metrics of the first run."""
        return self.runs[0].incidents

    @model_serializer(mode="wrap")
    def _serialize_runs_last(self, serialize: SerializerFunctionWrapHandler) -> dict[str, object]:
        """Put the summary before `runs`. By default, Pydantic writes computed fields last."""
        return dict(sorted(serialize(self).items(), key=lambda item: item[0] == "runs"))


def build_report(
    runs: Sequence[Run], cooldown_s: float, target_rates: Sequence[float] = DEFAULT_TARGET_RATES
) -> Report:
    """`target_rates` are the false incidents per hour of motion at which to report recall."""
    return Report(runs=[_compute_run_metrics(run, cooldown_s, target_rates) for run in runs])


def _compute_run_metrics(run: Run, cooldown_s: float, target_rates: Sequence[float]) -> RunMetrics:
    scores_by_set = _group_scores_by_set(run.analyses)
    return RunMetrics(
        video=run.video,
        audio=run.audio,
        rule=run.rule,
        split=run.split,
        headline=compute_headline(run.video_partitions, cooldown_s, target_rates),
        sets={name: _compute_set_metrics(scores) for name, scores in scores_by_set.items()},
        incidents=replay_incidents(run.analyses, cooldown_s),
        scores=scores_by_set,
    )


def _group_scores_by_set(analyses: Mapping[LabelledClip, Analysis]) -> dict[str, Scores]:
    scores_by_set = {}
    for set_name in sorted({clip.set for clip in analyses}):
        clips = [clip for clip in analyses if clip.set == set_name]
        labels = np.array([clip.violent for clip in clips])
        columns = np.array([_get_probabilities(analyses[clip]) for clip in clips], float).T
        scores_by_set[set_name] = Scores(clips, labels, *columns)
    return scores_by_set


def _compute_set_metrics(scores: Scores) -> SetMetrics:
    groups = [clip.group for clip in scores.clips]
    fused, video, audio = (
        compute_metrics(scores.labels, column, groups)
        for column in (scores.fused, scores.video, scores.audio)
    )
    baseline = np.where(np.isnan(scores.video), scores.fused, scores.video)
    gain = compute_gain(scores.labels, scores.fused, baseline, groups) if video and audio else None
    return SetMetrics(**dict(fused or {}), video=video, audio=audio, gain_over_video=gain)


def _get_probabilities(analysis: Analysis) -> tuple[float, float | None, float | None]:
    """Return the fused, video and audio probabilities.

    A clip without any probability, such as a silent audio file, raises no alert, so it scores 0.
    """
    evidence = analysis.evidence
    video = evidence.video.probability if evidence else None
    audio = evidence.audio.probability if evidence else None
    fused = audio if analysis.probability is None else analysis.probability
    return fused or 0.0, video, audio
