"""Cross-validates detectors and fusion rules.

Each partition is scored with heads, calibration and reliability fitted on the other partitions.
"""

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from upstander_core.config.settings import Settings
from upstander_core.schemas.analysis import Analysis
from upstander_core.schemas.errors import SetupError
from upstander_core.schemas.messages import SpanEvidence
from upstander_ml.decision.verdict import VerdictBuilder
from upstander_ml.evaluation.splits import SPLITS, Partitions
from upstander_ml.heads.head import Head
from upstander_ml.inference.progress import show_progress_bar
from upstander_ml.training.candidates import Candidate
from upstander_ml.training.examples import Dataset, Example
from upstander_ml.training.fitting import FittedHeads, Fitter, InsufficientDataError
from upstander_ml.training.manifest import LabelledClip

EvidenceByClip = dict[LabelledClip, list[SpanEvidence]]


@dataclass(frozen=True, slots=True)
class ScoredPartition:
    """The evidence for one outer fold. Both mappings are in manifest order."""

    key: Hashable
    held_out: EvidenceByClip
    # Clips of the other partitions, each scored by a head that was trained neither on its fold nor
    # on this partition. Only video needs them, to fit thresholds.
    inner: EvidenceByClip


@dataclass(frozen=True, slots=True)
class Run:
    """The analyses from one combination of video detector, audio detector, rule and split."""

    video: str
    audio: str
    rule: str
    split: str
    analyses: Mapping[LabelledClip, Analysis]
    video_partitions: Sequence[ScoredPartition] = ()


def compare_candidates(
    dataset: Dataset,
    candidates: Sequence[Candidate],
    verdict_builders: Mapping[str, VerdictBuilder],
    splits: Sequence[str],
) -> Iterator[Run]:
    """Yield a run for every combination. `verdict_builders` is keyed by rule name.

    Each candidate is cross-validated once per split, and all combinations reuse its evidence.
    """
    # Compute every split first, so that an invalid one fails before any training starts.
    partitions_by_split = [(split, SPLITS[split](dataset.clips)) for split in splits]
    for split, partitions in partitions_by_split:
        evidence: dict[str, dict[str, EvidenceByClip]] = {"video": {}, "audio": {}}
        scored_partitions: dict[str, list[ScoredPartition]] = {}
        for candidate in candidates:
            examples = dataset.get_examples(
                candidate.medium, candidate.detector, candidate.is_trained
            )
            scored = score_partitions(candidate, examples, partitions, dataset.settings)
            scored_partitions[candidate.label] = scored
            evidence[candidate.medium][candidate.label] = merge_held_out_evidence(scored)
        combinations = itertools.product(
            (evidence["video"] or {"off": {}}).items(),
            (evidence["audio"] or {"off": {}}).items(),
            verdict_builders.items(),
        )
        for (video_label, video), (audio_label, audio), (rule, build_verdict) in combinations:
            analyses = {
                clip: build_verdict(Analysis(), plan, video.get(clip, []), audio.get(clip, []))
                for clip, plan in dataset.plans.items()
            }
            video_partitions = scored_partitions.get(video_label, [])
            yield Run(video_label, audio_label, rule, split, analyses, video_partitions)


def score_partitions(
    candidate: Candidate, examples: Sequence[Example], partitions: Partitions, settings: Settings
) -> list[ScoredPartition]:
    """Score each example with a head that was fitted without the example's partition."""
    if not examples:
        return []
    fitter = Fitter(candidate, settings)
    trained_on = fitter.initial_head.trained_on if fitter.initial_head else {}
    if leaked_sets := sorted(trained_on.keys() & {example.clip.set for example in examples}):
        raise SetupError(
            f"The installed {candidate.detector.name} head was trained on a set named"
            f" {leaked_sets[0]}, so it cannot be evaluated on that set. If these are different"
            " clips, give them another name in the `set` column."
        )
    partition_keys = list(dict.fromkeys(partitions[example.clip] for example in examples))
    if not candidate.is_trained:
        evidence = _score_examples(fitter.fit_head(examples), examples)
        return [_split_evidence(evidence, partitions, key) for key in partition_keys]
    scored = []
    with show_progress_bar(f"Fitting {candidate.label}", len(partition_keys)) as advance_progress:
        for key in partition_keys:
            held_out = [example for example in examples if partitions[example.clip] == key]
            training = [example for example in examples if partitions[example.clip] != key]
            try:
                fitted = fitter.fit_heads(training)
            except InsufficientDataError:
                # With too little audio to train on, clips that have video are scored without audio.
                all_have_video = all(example.has_video for example in held_out)
                if candidate.medium == "video" or not all_have_video:
                    raise
            else:
                inner = _score_inner_folds(fitted, training) if candidate.medium == "video" else {}
                scored.append(ScoredPartition(key, _score_examples(fitted.head, held_out), inner))
            advance_progress(1)
    return scored


def merge_held_out_evidence(scored_partitions: Sequence[ScoredPartition]) -> EvidenceByClip:
    return {
        clip: spans for partition in scored_partitions for clip, spans in partition.held_out.items()
    }


def _score_examples(head: Head, examples: Sequence[Example]) -> EvidenceByClip:
    return {example.clip: _score_example(head, example) for example in examples}


def _score_example(head: Head, example: Example) -> list[SpanEvidence]:
    return [head.score_span(span) for span in example.spans]


def _score_inner_folds(fitted: FittedHeads, examples: Sequence[Example]) -> EvidenceByClip:
    """Score the folds that calibration held out. A detector that is trained once has only one."""
    return {
        example.clip: _score_example(head, example)
        for example in examples
        if (head := fitted.heads_by_held_out_fold.get(example.clip.fold))
    }


def _split_evidence(
    evidence: EvidenceByClip, partitions: Partitions, key: Hashable
) -> ScoredPartition:
    """Split the evidence of a head that was trained on none of the clips."""
    return ScoredPartition(
        key,
        held_out={clip: spans for clip, spans in evidence.items() if partitions[clip] == key},
        inner={clip: spans for clip, spans in evidence.items() if partitions[clip] != key},
    )
