"""Scores spans with a loaded detector and its head. Uploads and live windows share it."""

from upstander_core.config.settings import Settings
from upstander_core.media.clip import Clip
from upstander_core.media.decoder_pool import DecoderPool, get_default_decoder_count
from upstander_core.schemas.messages import Medium, Plan, Span, SpanEvidence
from upstander_ml.inference.detector import DetectorFactory, load_head
from upstander_ml.inference.extractor import Extractor, plan_clip


class Scorer:
    def __init__(self, medium: Medium, detector: DetectorFactory, settings: Settings) -> None:
        self.medium, self.slots = medium, get_default_decoder_count()
        self._head = load_head(detector, settings)
        # Uploads and live windows get `slots` decoders each, so a window never waits for one.
        self._decoders = DecoderPool(settings.decode_timeout_s, 2 * self.slots)
        self._extractor = Extractor(detector(settings), self._decoders)

    def plan_clip(self, clip: Clip) -> Plan:
        return plan_clip(self._decoders, clip)

    def score_span(self, clip: Clip, span: Span, urgent: bool = False) -> SpanEvidence:
        return self._head.score_span(self._extractor.extract_features(clip, span, urgent=urgent))
