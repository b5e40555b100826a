"""Trains a candidate's head, and calibrates it on held-out folds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from upstander_core.config.settings import Settings
from upstander_core.media.arrays import FloatArray
from upstander_core.schemas.errors import SetupError
from upstander_ml.heads.head import Head
from upstander_ml.inference.detector import load_head
from upstander_ml.training.calibration import (
    compute_window_logits,
    fit_calibration,
    fit_recall_preserving_calibration,
)
from upstander_ml.training.candidates import Candidate
from upstander_ml.training.examples import Example
from upstander_ml.training.weighting import build_samples

_MIN_CLIPS_PER_LABEL = 5


class InsufficientDataError(SetupError):
    def __init__(self, candidate: Candidate) -> None:
        activity = "motion" if candidate.medium == "video" else "audio activity"
        fold_rule = " One fold must contain both labels." if candidate.trainer.trains_once else ""
        super().__init__(
            f"Too little {candidate.medium} to train and calibrate {candidate.label}: each label"
            f" needs {_MIN_CLIPS_PER_LABEL} clips with {activity}, from 2 groups in different"
            f" folds, in addition to any clips that are held out for evaluation.{fold_rule}"
        )


@dataclass(frozen=True, slots=True)
class FittedHeads:
    """A calibrated head, and the heads on whose held-out logits it was calibrated."""

    head: Head
    # Keyed by the fold that each was trained without. They have the calibration of `head`.
    heads_by_held_out_fold: Mapping[int | None, Head]


class Fitter:
    """Fits heads for one candidate.

    It caches the trained heads, because nested cross-validation repeats many training sets.
    """

    def __init__(self, candidate: Candidate, settings: Settings) -> None:
        self._candidate, self._settings = candidate, settings
        self._heads_by_training_set: dict[tuple[Example, ...], Head] = {}
        is_fresh = candidate.trainer.fit == "fresh"
        self.initial_head = None if is_fresh else load_head(candidate.detector, settings)

    def fit_head(self, examples: Sequence[Example]) -> Head:
        """Return a calibrated head. Raise InsufficientDataError if there are too few examples."""
        return self.fit_heads(examples).head

    def fit_heads(self, examples: Sequence[Example]) -> FittedHeads:
        """Return the result of `fit_head` with the heads that were trained to calibrate it."""
        trainer = self._candidate.trainer
        if self.initial_head and not self._candidate.is_trained:
            return FittedHeads(self.initial_head, {})
        examples = [example for example in examples if example.get_window_features()]
        folds = sorted({example.clip.fold or 0 for example in examples})
        if trainer.trains_once:
            folds = [fold for fold in folds if _has_both_labels(_select_fold(examples, fold))][-1:]
        if not _has_enough_examples(examples) or not folds:
            raise InsufficientDataError(self._candidate)
        held_out_logits: dict[Example, FloatArray] = {}
        fold_heads: dict[int, Head] = {}
        for fold in folds:
            head = self._train_head([example for example in examples if example.clip.fold != fold])
            fold_heads[fold] = head
            for example in _select_fold(examples, fold):
                held_out_logits[example] = compute_window_logits(head, example)
        if not trainer.trains_once:
            head = self._train_head(examples)
        clip_counts = Counter(example.clip.set for example in examples)
        clip_counts.update(self.initial_head.trained_on if self.initial_head else {})
        fields = {
            "detector": self._candidate.detector.name,
            "trained_on": dict(sorted(clip_counts.items())),
        }
        calibration = self._fit_calibration(_select_calibration_clips(held_out_logits))
        return FittedHeads(
            head.model_copy(update=fields | calibration),
            {fold: fold_heads[fold].model_copy(update=calibration) for fold in folds},
        )

    def _fit_calibration(self, held_out_logits: dict[Example, FloatArray]) -> dict[str, float]:
        trainer = self._candidate.trainer
        has_explicit_odds = "calm_per_fight" in trainer.model_fields_set
        if self.initial_head and self._candidate.medium == "video" and not has_explicit_odds:
            return fit_recall_preserving_calibration(
                held_out_logits, trainer.calm_per_fight, self.initial_head
            )
        return fit_calibration(held_out_logits, trainer.calm_per_fight)

    def _train_head(self, examples: list[Example]) -> Head:
        training_set, trainer = tuple(examples), self._candidate.trainer
        if training_set in self._heads_by_training_set:
            return self._heads_by_training_set[training_set]
        # A single thread fixes the order of summation, so that two runs give identical bytes.
        with threadpool_limits(1, "blas"):
            samples = build_samples(examples)
            if self.initial_head:
                head = trainer.adapt_head(samples, self.initial_head)
            else:
                head = trainer.train_head(samples, self._settings)
        if not trainer.trains_once:
            self._heads_by_training_set[training_set] = head
        return head


def _select_calibration_clips(
    held_out_logits: dict[Example, FloatArray],
) -> dict[Example, FloatArray]:
    """Keep only the clips with video if there are enough, since fusion uses only their audio."""
    with_video = {
        example: logits for example, logits in held_out_logits.items() if example.has_video
    }
    label_counts = Counter(example.clip.violent for example in with_video)
    has_enough = min(label_counts[True], label_counts[False]) >= _MIN_CLIPS_PER_LABEL
    return with_video if has_enough else held_out_logits


def _select_fold(examples: Sequence[Example], fold: int) -> list[Example]:
    return [example for example in examples if example.clip.fold == fold]


def _has_both_labels(examples: Sequence[Example]) -> bool:
    return len({example.clip.violent for example in examples}) == 2


def _has_enough_examples(examples: Sequence[Example]) -> bool:
    """Each label needs clips in two folds, so that it remains when either fold is held out."""
    for label in (False, True):
        folds = [example.clip.fold for example in examples if example.clip.violent == label]
        if len(folds) < _MIN_CLIPS_PER_LABEL or len(set(folds)) < 2:
            return False
    return True
