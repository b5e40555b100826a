"""Multiple-instance logistic regression: each window has one label and several proposals.

A violent window needs only one violent proposal, because the others often show bystanders.
scikit-learn supports neither this loss nor a penalty on the distance from an existing model.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor
from torch.nn import functional

from upstander_core.media.arrays import FloatArray
from upstander_ml.encoders.torch_threads import limit_to_one_thread
from upstander_ml.heads.trainer import Samples

_RELATIVE_LOSS_TOLERANCE = 1e-6


def minimize_loss(
    compute_logits: Callable[[Tensor], Tensor], parameter_shape: tuple[int, ...], samples: Samples
) -> tuple[FloatArray, float]:
    """Fit the parameters and a bias with L-BFGS, starting from 0, and return both.

    `compute_logits` maps float32 parameters to the logits of all proposals, in window order. A
    window's logit is the log-sum-exp over its proposals. The loss is the weighted cross-entropy of
    the windows plus half the squared norm of the parameters. The bias is not penalised.
    """
    proposal_counts = torch.tensor([len(window) for window in samples.windows])
    # Shape (windows, max proposals): false where a window's row is padding.
    is_proposal = torch.arange(int(proposal_counts.max())) < proposal_counts[:, None]
    padding = torch.full(is_proposal.shape, -math.inf, dtype=torch.float64)
    labels = torch.tensor(samples.violent, dtype=torch.float64)
    weights = torch.tensor(samples.weights, dtype=torch.float64)

    def compute_loss_and_gradient(point: FloatArray) -> tuple[float, FloatArray]:
        variables = torch.tensor(point, requires_grad=True)
        bias, parameters = variables[0], variables[1:]
        logits = compute_logits(parameters.float().view(parameter_shape)).double() + bias
        window_logits = padding.masked_scatter(is_proposal, logits).logsumexp(1)
        cross_entropy = functional.binary_cross_entropy_with_logits(
            window_logits, labels, weights, reduction="sum"
        )
        loss = cross_entropy + parameters.square().sum() / 2
        (gradient,) = torch.autograd.grad(loss, variables)
        return loss.item(), gradient.numpy()

    with limit_to_one_thread():
        optimum = minimize(
            compute_loss_and_gradient,
            np.zeros(1 + math.prod(parameter_shape)),
            jac=True,
            method="L-BFGS-B",
            options={"ftol": _RELATIVE_LOSS_TOLERANCE},
        ).x
    return optimum[1:].reshape(parameter_shape), float(optimum[0])
