from pathlib import Path

import pytest

from tests.support.site import make_evidence
from upstander import Analysis, Settings
from upstander_core.schemas.messages import Plan
from upstander_ml.decision.verdict import VerdictBuilder
from upstander_ml.training.manifest import LabelledClip


@pytest.fixture
def analyze_clips():
    """A function from pairs of (is_violent, window probabilities) to analyses keyed by clip."""
    build_verdict = VerdictBuilder(Settings())

    def build_analyses(*clips):
        return {
            LabelledClip(Path(f"/{index}.mp4"), is_violent, "set", str(index)): build_verdict(
                Analysis(), Plan(2.0 * len(scores)), [make_evidence(*scores)], []
            )
            for index, (is_violent, scores) in enumerate(clips)
        }

    return build_analyses
