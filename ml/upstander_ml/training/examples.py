"""Extracts the features of labelled clips, with the same pipeline as inference."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from upstander_core.config.settings import Settings
from upstander_core.media.arrays import FloatArray
from upstander_core.schemas.errors import SetupError
from upstander_core.schemas.messages import Medium, Plan
from upstander_core.storage.digest import compute_sha256
from upstander_ml.inference.detector import DetectorFactory
from upstander_ml.inference.models import Detectors
from upstander_ml.inference.pipeline import ClipFeatures, Pipeline
from upstander_ml.inference.progress import show_progress_bar
from upstander_ml.proposals.observations import Observation, SpanFeatures
from upstander_ml.training.feature_cache import CacheEntry, FeatureCache, describe_extraction
from upstander_ml.training.manifest import LabelledClip


@dataclass(frozen=True, slots=True, eq=False)
class Example:
    """A labelled clip with the features that one detector extracted from it."""

    clip: LabelledClip
    has_video: bool
    spans: Sequence[SpanFeatures]
    augmented_spans: Sequence[SpanFeatures] = ()

    def get_window_features(self, with_augmented: bool = False) -> list[list[FloatArray]]:
        """Return the features of each proposal, grouped by window. Omit inactive windows."""
        spans = [*self.spans, *self.augmented_spans] if with_augmented else self.spans
        active_windows = (window for span in spans for window in span.windows if window.proposals)
        return [[proposal.inputs for proposal in window.proposals] for window in active_windows]


@dataclass
class Dataset:
    """Labelled clips, whose features are extracted on request and once per detector."""

    clips: Sequence[LabelledClip]
    settings: Settings
    cache_dir: Path | None = None
    plans: Mapping[LabelledClip, Plan] = field(init=False)

    def __post_init__(self) -> None:
        self._spans_by_extraction: dict[str, dict[LabelledClip, list[SpanFeatures]]] = {}
        self._digests = (
            {clip: compute_sha256(clip.path) for clip in self.clips} if self.cache_dir else {}
        )
        features = self._load_or_extract_features(self.clips, detectors={}, augmented=False)
        self.plans = {clip: features[clip].plan for clip in self.clips}

    def get_examples(
        self, medium: Medium, detector: DetectorFactory, for_training: bool = True
    ) -> list[Example]:
        """Return an example for each clip that has a stream of this medium.

        Augmented features are extracted only if `for_training`, because scoring does not use them.
        """
        original = self._get_labelled_spans(medium, detector, augmented=False)
        augmented = (
            self._get_labelled_spans(medium, detector, augmented=True)
            if for_training and detector.read_augmented
            else {}
        )
        return [
            Example(clip, bool(self.plans[clip].video), spans, augmented.get(clip, ()))
            for clip, spans in original.items()
        ]

    def _get_labelled_spans(
        self, medium: Medium, detector: DetectorFactory, augmented: bool
    ) -> dict[LabelledClip, list[SpanFeatures]]:
        extraction = describe_extraction({medium: detector}, augmented)
        if extraction not in self._spans_by_extraction:
            clips = [clip for clip, plan in self.plans.items() if plan.get_spans(medium)]
            features = self._load_or_extract_features(clips, {medium: detector}, augmented)
            self._spans_by_extraction[extraction] = {
                clip: _filter_labelled_windows(clip, features[clip].spans[medium]) for clip in clips
            }
        return self._spans_by_extraction[extraction]

    def _load_or_extract_features(
        self, clips: Sequence[LabelledClip], detectors: Detectors, augmented: bool
    ) -> dict[LabelledClip, ClipFeatures]:
        """Return the features of each clip. Load `detectors` only if there is a cache miss."""
        entries: dict[LabelledClip, CacheEntry] = {}
        if self.cache_dir:
            cache = FeatureCache(self.cache_dir, detectors, augmented, self.settings)
            entries = {clip: cache.get_entry(self._digests[clip]) for clip in clips}
        features = {
            clip: cached for clip, entry in entries.items() if (cached := entry.load_features())
        }
        if uncached_clips := [clip for clip in clips if clip not in features]:
            title = f"Reading clips ({describe_extraction(detectors, augmented)})"
            with (
                closing(Pipeline(detectors, self.settings)) as pipeline,
                show_progress_bar(title, len(uncached_clips)) as advance_bar,
            ):
                paths = [clip.path for clip in uncached_clips]
                results = pipeline.extract_features(paths, augmented, advance_bar)
                for clip, result in zip(uncached_clips, results, strict=True):
                    features[clip] = result
                    if entries and not result.failures:
                        entries[clip].store_features(result)
        _check_no_failures(features)
        return features


def _filter_labelled_windows(clip: LabelledClip, spans: list[SpanFeatures]) -> list[SpanFeatures]:
    """Keep the windows whose midpoint is between `clip.start_s` and `clip.end_s`."""

    def is_labelled(window: Observation[FloatArray]) -> bool:
        return clip.start_s <= (window.interval.start_s + window.interval.end_s) / 2 <= clip.end_s

    return [replace(span, windows=tuple(filter(is_labelled, span.windows))) for span in spans]


def _check_no_failures(features: Mapping[LabelledClip, ClipFeatures]) -> None:
    """Raise SetupError if a clip failed, because skipping it silently would bias the metrics."""
    errors = [
        f"{clip.path}: {clip_features.failures[0].message}"
        for clip, clip_features in features.items()
        if clip_features.failures
    ]
    if errors:
        raise SetupError(
            f"{len(errors)} of {len(features)} clips could not be decoded. Fix them or remove them"
            " from the training data:\n" + "\n".join(errors)
        )
