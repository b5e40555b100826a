import numpy as np
import pytest

from tests.support.samples import make_samples
from upstander import Settings
from upstander_ml.heads.whisper.head import WhisperHead
from upstander_ml.heads.whisper.trainer import WhisperTrainer


def test_trained_head_separates_classes_that_are_not_linearly_separable():
    features = np.random.default_rng(0).normal(5, 2, (600, 4))
    violent = np.abs(features - 5).mean(1) > 1.6
    head = WhisperTrainer().train_head(make_samples(features[:400], violent[:400]), Settings())
    logits = WhisperHead.model_validate_json(head.to_bytes()).compute_logits(features[400:])
    assert np.mean((logits > 0) == violent[400:]) > 0.7


def test_inconsistent_hidden_layer_is_rejected():
    with pytest.raises(ValueError, match=r"hidden_weights\[0\] has length 2, expected 1"):
        WhisperHead(
            bias=0, weights=[0], hidden_weights=[[0, 0]], hidden_biases=[0], hidden_outputs=[0]
        )
