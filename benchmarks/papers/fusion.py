"""Compares the fusion rules on the held-out evidence of the default detectors.

The audio is either a clip's own track, or a clip from an audio corpus that is paired with it.
"""

import itertools
import random
from collections import Counter
from collections.abc import Sequence

import numpy as np

from benchmarks.papers.rows import (
    AUDIO_CORPORA,
    DatasetLoader,
    format_paper_columns,
    format_with_interval,
    print_row,
)
from upstander import Analysis, Settings
from upstander_ml.decision.rules import build_rule_table
from upstander_ml.decision.verdict import VerdictBuilder
from upstander_ml.evaluation.cross_validation import merge_held_out_evidence, score_partitions
from upstander_ml.evaluation.metrics import Metrics, compute_metrics
from upstander_ml.evaluation.splits import split_by_fold
from upstander_ml.training.candidates import add_default_candidates
from upstander_ml.training.examples import Dataset
from upstander_ml.training.manifest import LabelledClip

# Keyed by the video label and the audio label.
SCENES = {
    (True, True): "violence",
    (True, False): "play",
    (False, True): "argument",
    (False, False): "calm",
}
# The clip that supplies the video, and the clip that supplies the audio.
ClipPair = tuple[LabelledClip, LabelledClip]


class HeldOutEvidence:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        partitions, settings = split_by_fold(dataset.clips), dataset.settings
        self.video_evidence, self.audio_evidence = (
            merge_held_out_evidence(
                score_partitions(
                    candidate,
                    dataset.get_examples(candidate.medium, candidate.detector),
                    partitions,
                    settings,
                )
            )
            for candidate in add_default_candidates([], settings, adapt=False)
        )

    def list_clips(self, set_name: str) -> list[LabelledClip]:
        return [clip for clip in self.dataset.clips if clip.set == set_name]

    def build_pairs(self, corpus: str) -> list[ClipPair]:
        """Pair each video clip with one violent and one non-violent audio clip of its fold."""
        rng, audio_clips = random.Random(0), self.list_clips(corpus)
        pairs = []
        for video, label in itertools.product(self.list_clips("surveillance-fight"), (True, False)):
            matching = [
                audio for audio in audio_clips if (audio.fold, audio.violent) == (video.fold, label)
            ]
            pairs.append((video, rng.choice(matching)))
        return pairs

    def classify_pairs(self, pairs: Sequence[ClipPair], settings: Settings) -> list[Analysis]:
        build_verdict = VerdictBuilder(settings)
        return [
            build_verdict(
                Analysis(),
                self.dataset.plans[video],
                self.video_evidence[video],
                self.audio_evidence.get(audio, []),
            )
            for video, audio in pairs
        ]

    def evaluate_pairs(self, pairs: Sequence[ClipPair], settings: Settings) -> Metrics:
        labels = np.array([video.violent and audio.violent for video, audio in pairs])
        analyses = self.classify_pairs(pairs, settings)
        scores = np.array([analysis.probability for analysis in analyses])
        return compute_metrics(labels, scores, [video.group for video, _ in pairs])


def print_fusion_tables(load_dataset: DatasetLoader) -> None:
    held_out = HeldOutEvidence(load_dataset())
    real_pairs = [(clip, clip) for clip in held_out.list_clips("violent-flows")]
    corpus_pairs = {corpus: held_out.build_pairs(corpus) for corpus in AUDIO_CORPORA}
    strict_settings = Settings(calm_sound_means_play=True)
    variants = {f"`{name}`": Settings(fusion_rule=name) for name in build_rule_table(r=1)}
    variants["Strict"] = strict_settings

    print("\nviolent-flows")
    for name, settings in variants.items():
        metrics = held_out.evaluate_pairs(real_pairs, settings)
        auc = f"{metrics.auc:.3f}"
        print_row(name, *format_paper_columns(metrics), auc, metrics.calibration_error)

    print("\nPaired: accuracy and F1 with", *AUDIO_CORPORA)
    for name, settings in variants.items():
        cells = []
        for pairs in corpus_pairs.values():
            metrics = held_out.evaluate_pairs(pairs, settings)
            cells.append(f"{format_with_interval(metrics, 'accuracy')} / {100 * metrics.f1:.1f}")
        print_row(name, *cells)

    print("\nr: accuracy and calibration error on violent-flows; accuracy with emodb")
    for r in (0.1, 0.4, 0.7, 1, 2, 5):
        settings = Settings(fusion_rule="exponential", fusion_r=r)
        real = held_out.evaluate_pairs(real_pairs, settings)
        paired = held_out.evaluate_pairs(corpus_pairs["emodb"], settings)
        print_row(r, f"{real.accuracy:.1%}", real.calibration_error, f"{paired.accuracy:.1%}")

    all_pairs = list(itertools.chain(*corpus_pairs.values()))
    for name, settings in (("Default", Settings()), ("Strict", strict_settings)):
        print(f"\n{name}: true scene in rows, predicted scene in columns:", *SCENES.values())
        _print_scene_confusion(all_pairs, held_out.classify_pairs(all_pairs, settings))


def _print_scene_confusion(pairs: Sequence[ClipPair], analyses: Sequence[Analysis]) -> None:
    counts = Counter(
        (SCENES[video.violent, audio.violent], analysis.scene)
        for (video, audio), analysis in zip(pairs, analyses, strict=True)
    )
    for true_scene in SCENES.values():
        print_row(true_scene, *(counts[true_scene, predicted] for predicted in SCENES.values()))
