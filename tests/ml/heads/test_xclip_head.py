import numpy as np
import pytest

from upstander import Settings
from upstander_ml.heads.trainer import Samples
from upstander_ml.heads.xclip.head import Prompt, XClipHead
from upstander_ml.heads.xclip.prompts import EMBEDDINGS_PATH, embed_prompts
from upstander_ml.heads.xclip.trainer import XClipTrainer


class LastFeatureTrainer(XClipTrainer):
    """Regularises every feature strongly, except the last."""

    feature_scales = np.append(np.full(524, 0.01), 1)


def generate_windows(seed):
    """Return 200 windows of 3 proposals, and their labels. Only the third proposal is violent."""
    features = np.random.default_rng(seed).normal(0, 0.02, (200, 3, 525))
    features[::2, 2, -1] += 0.2
    return features, np.arange(200) % 2 == 0


def train_serialized_head():
    features, violent = generate_windows(seed=0)
    samples = Samples([list(window) for window in features], violent, np.ones(200), None)
    return LastFeatureTrainer(c=1).train_head(samples, Settings()).to_bytes()


def make_prompt(violent, weights):
    return Prompt(text="", violent=violent, bias=0, weights=weights)


def test_stored_embeddings_match_prompt_texts():
    assert np.load(EMBEDDINGS_PATH) == pytest.approx(embed_prompts(), abs=1e-4)


def test_trained_head_flags_violent_proposal_but_not_bystanders():
    head = XClipHead.model_validate_json(train_serialized_head())
    features, violent = generate_windows(seed=1)
    is_flagged = head.compute_logits(features.reshape(600, -1)).reshape(200, 3) > 0
    assert np.mean(is_flagged[:, 2] == violent) > 0.97
    assert is_flagged[:, :2].mean() < 0.02


def test_training_is_deterministic():
    assert train_serialized_head() == train_serialized_head()


def test_logit_is_linear_term_plus_weighted_prompt_margin():
    prompts = [make_prompt(True, [3]), make_prompt(False, [1]), make_prompt(False, [1])]
    head = XClipHead(bias=1, weights=[0.5], prompts=prompts)
    assert head.compute_logits([np.array([2])]) == pytest.approx(2 + 0.3 * (6 - 2 - np.log(2)))


@pytest.mark.parametrize(
    ("prompts", "message"),
    [
        ([], "must include violent=true and violent=false"),
        ([make_prompt(True, [0])], "must include violent=true and violent=false"),
        ([make_prompt(True, [0]), make_prompt(False, [0, 0])], r"\[1\].weights has length 2"),
    ],
)
def test_invalid_prompts_are_rejected(prompts, message):
    with pytest.raises(ValueError, match=message):
        XClipHead(bias=0, weights=[0], prompts=prompts)
