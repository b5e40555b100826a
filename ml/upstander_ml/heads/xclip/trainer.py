"""Trains the logistic weights and the prompts of the X-CLIP head together."""

from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat

from upstander_core.config.settings import Settings
from upstander_core.media.arrays import FloatArray
from upstander_ml.encoders.xclip.shapes import EMBEDDING_WIDTH
from upstander_ml.heads.logistic import LogisticHead
from upstander_ml.heads.logistic_trainer import WEIGHT_DECIMALS, LogisticTrainer
from upstander_ml.heads.trainer import Samples
from upstander_ml.heads.xclip.head import Prompt, XClipHead, compute_prompt_margin
from upstander_ml.heads.xclip.prompts import EMBEDDINGS_PATH, TEXTS, VIOLENT_TEXTS
from upstander_ml.proposals.flow_statistics import FLOW_STATISTIC_COUNT

# With a scale of 1, regularisation suppresses the few flow statistics among 512 embedding values.
_FLOW_SCALE = 4.0
# The factor with which X-CLIP converts a cosine similarity to a logit.
_LOGIT_SCALE = 100.0
# Multiplies the updates of the prompts, so they are regularised less than the logistic weights.
_PROMPT_UPDATE_SCALE = 3.5
_PROMPT_DECIMALS = 4


class XClipTrainer(LogisticTrainer):
    head_class: ClassVar[type[LogisticHead]] = XClipHead
    feature_scales: ClassVar[FloatArray] = np.repeat(
        [1.0, _FLOW_SCALE], [EMBEDDING_WIDTH, FLOW_STATISTIC_COUNT]
    )

    # With 1, hugs, sport and falls cause three times as many false alarms.
    calm_per_fight: PositiveFloat = 2

    def train_head(self, samples: Samples, settings: Settings) -> XClipHead:
        import torch

        from upstander_ml.heads.multiple_instance import minimize_loss

        features = self.standardize_features(samples)
        values = torch.from_numpy(features.values)
        is_violent = torch.tensor([text in VIOLENT_TEXTS for text in TEXTS])
        embeddings = np.load(EMBEDDINGS_PATH)
        initial_prompts = _LOGIT_SCALE * np.pad(embeddings, [(0, 0), (0, FLOW_STATISTIC_COUNT)])
        initial_prompt_logits = torch.from_numpy(
            np.array(features.proposals, np.float32) @ initial_prompts.T
        )

        def compute_logits(parameters: torch.Tensor) -> torch.Tensor:
            """Row 0 of `parameters` is the logistic weights. Each other row updates one prompt."""
            projections = values @ parameters.T
            prompt_logits = initial_prompt_logits + _PROMPT_UPDATE_SCALE * projections[:, 1:]
            margin = compute_prompt_margin(prompt_logits, is_violent, torch.logsumexp)
            return projections[:, 0] + margin

        parameter_shape = (1 + len(TEXTS), len(self.feature_scales))
        parameters, bias = minimize_loss(compute_logits, parameter_shape, samples)
        weights, offset = features.unstandardize_weights(parameters[0])
        prompt_updates, prompt_biases = features.unstandardize_weights(
            _PROMPT_UPDATE_SCALE * parameters[1:]
        )
        prompt_weights = (initial_prompts + prompt_updates).round(_PROMPT_DECIMALS)
        return XClipHead(
            bias=round(float(bias + offset), WEIGHT_DECIMALS),
            weights=weights.tolist(),
            prompts=tuple(
                Prompt(
                    text=text,
                    violent=text in VIOLENT_TEXTS,
                    bias=round(prompt_biases[index], WEIGHT_DECIMALS),
                    weights=prompt_weights[index].tolist(),
                )
                for index, text in enumerate(TEXTS)
            ),
        )
