"""The X-CLIP head: a logistic regression term plus a prompt margin.

The margin is how much better a proposal matches the violent prompts than the non-violent ones.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from upstander_core.media.arrays import FloatArray
from upstander_ml.heads.head import FrozenModel, check_field_length
from upstander_ml.heads.logistic import LogisticHead

if TYPE_CHECKING:
    from torch import Tensor

_Array = TypeVar("_Array", NDArray[Any], "Tensor")

# Below 1, because the zero-shot logits of the prompts are overconfident.
_PROMPT_MARGIN_WEIGHT = 0.3


class Prompt(FrozenModel):
    """A linear function whose `weights` are initialised with the embedding of `text`."""

    text: str
    violent: bool
    bias: float
    weights: tuple[float, ...]


class XClipHead(LogisticHead):
    prompts: tuple[Prompt, ...]

    @model_validator(mode="after")
    def _validate_prompts(self) -> Self:
        if {prompt.violent for prompt in self.prompts} != {True, False}:
            raise ValueError("prompts must include violent=true and violent=false")
        for index, prompt in enumerate(self.prompts):
            check_field_length(f"prompts[{index}].weights", prompt.weights, len(self.weights))
        return self

    @cached_property
    def _prompt_arrays(self) -> tuple[FloatArray, FloatArray, NDArray[np.bool]]:
        return (
            np.array([prompt.weights for prompt in self.prompts]),
            np.array([prompt.bias for prompt in self.prompts]),
            np.array([prompt.violent for prompt in self.prompts]),
        )

    def compute_logits(self, proposals: Sequence[FloatArray]) -> FloatArray:
        weights, biases, is_violent = self._prompt_arrays
        prompt_logits = np.array(proposals) @ weights.T + biases
        margin = compute_prompt_margin(prompt_logits, is_violent, np.logaddexp.reduce)
        return np.asarray(super().compute_logits(proposals) + margin)


def compute_prompt_margin(
    prompt_logits: _Array, is_violent: _Array, logsumexp: Callable[[_Array, int], _Array]
) -> _Array:
    """Reduce `prompt_logits` (proposals, prompts) to the weighted margins (proposals,).

    `logsumexp(values, axis)` is NumPy's for inference, and torch's for training.
    """
    violent_logit = logsumexp(prompt_logits[:, is_violent], 1)
    nonviolent_logit = logsumexp(prompt_logits[:, ~is_violent], 1)
    margin: _Array = _PROMPT_MARGIN_WEIGHT * (violent_logit - nonviolent_logit)
    return margin
