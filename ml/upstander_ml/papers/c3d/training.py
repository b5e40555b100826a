"""Trains C3D with the paper's optimiser (equation 1) and loss (equations 2-6).

Throughout, `units` is uint8 RGB with shape (samples, 16, 112, 112, 3), and `violent` and `weights`
have shape (samples,).
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from upstander_ml.heads.network_head import export_tensors
from upstander_ml.heads.network_training import run_training_loop
from upstander_ml.heads.trainer import Samples
from upstander_ml.papers.c3d.head import C3dHead
from upstander_ml.papers.c3d.network import C3d
from upstander_ml.papers.c3d.sports1m import load_sports1m
from upstander_ml.papers.c3d.units import FRAME_SIZE

_BATCH_SIZE = 16
_LEARNING_RATE = 0.02
_ADAGRAD_DELTA = 1e-7
# The default of TensorFlow, which the paper used. With 0, step 1 changes every weight by 0.02.
_INITIAL_ACCUMULATOR = 0.1
_MAX_SHIFT_PIXELS = 12
_FEATURE_RMS = 0.25


def train_head(
    samples: Samples, width: float, epoch_count: int, sports1m_path: Path | None, device: str
) -> C3dHead:
    normalized_weights = samples.weights / samples.weights.mean()
    units, violent, weights = (
        torch.from_numpy(np.array(values)).to(device)
        for values in (samples.primary_proposals, samples.violent, normalized_weights)
    )
    torch.manual_seed(0)
    if sports1m_path:
        network = load_sports1m(sports1m_path).to(device)
        train_classifier(network, units, violent, weights, epoch_count)
    else:
        network = C3d(width).to(device)
        train_from_scratch(network, units, violent, weights, epoch_count)
    return C3dHead(width=width, tensors=export_tensors(network)).load_on_device(device)


def sum_weight_norms(classifier: nn.Module) -> Tensor:
    """Equations 4-5: sum the norms of the linear layers' weights, without squaring them."""
    layers = (layer for layer in classifier.modules() if isinstance(layer, nn.Linear))
    return torch.stack([layer.weight.norm() for layer in layers]).sum()


def compute_loss(logits: Tensor, violent: Tensor, weights: Tensor, classifier: nn.Module) -> Tensor:
    """Equation 6: the summed cross-entropy plus the weight norms, divided by the batch size."""
    cross_entropy = functional.cross_entropy(logits, violent.long(), reduction="none")
    return ((weights * cross_entropy).sum() + sum_weight_norms(classifier)) / len(logits)


def train_from_scratch(
    network: C3d, units: Tensor, violent: Tensor, weights: Tensor, epoch_count: int
) -> None:
    """Train the backbone and the classifier on augmented units."""

    def compute_batch_loss(indices: Tensor) -> Tensor:
        logits = network(torch.stack([_augment_unit(units[index]) for index in indices]))
        return compute_loss(logits, violent[indices], weights[indices], network.classifier)

    _run_adagrad(network, compute_batch_loss, len(units), epoch_count)


def train_classifier(
    network: C3d, units: Tensor, violent: Tensor, weights: Tensor, epoch_count: int
) -> None:
    """Train only the classifier on the features of a pretrained backbone, as the paper does."""
    with torch.no_grad():
        batches = torch.split(units, _BATCH_SIZE)
        features = torch.cat([network.compute_features(batch) for batch in batches])
        # A checkpoint's features can have any scale, and large values cause dead ReLU units in the
        # classifier's first layer. The backbone's last linear layer is therefore rescaled.
        scale = _FEATURE_RMS / features.square().mean().sqrt()
        features *= scale
        for parameter in network.tower[-2].parameters():
            parameter.mul_(scale)
    classifier = network.classifier

    def compute_batch_loss(indices: Tensor) -> Tensor:
        logits = classifier(features[indices])
        return compute_loss(logits, violent[indices], weights[indices], classifier)

    _run_adagrad(classifier, compute_batch_loss, len(units), epoch_count)


def _run_adagrad(
    module: nn.Module,
    compute_batch_loss: Callable[[Tensor], Tensor],
    sample_count: int,
    epoch_count: int,
) -> None:
    """Equation 1: train `module` with Adagrad, and shuffle the samples in each epoch."""
    optimizer = torch.optim.Adagrad(
        module.parameters(),
        _LEARNING_RATE,
        initial_accumulator_value=_INITIAL_ACCUMULATOR,
        eps=_ADAGRAD_DELTA,
    )
    batches_per_epoch = max(1, sample_count // _BATCH_SIZE)
    batches = (
        indices
        for _ in trange(epoch_count, desc="Epochs", leave=False, disable=None)
        for indices in torch.randperm(sample_count).tensor_split(batches_per_epoch)
    )
    run_training_loop(module, compute_batch_loss, batches, optimizer)


def _augment_unit(unit: Tensor) -> Tensor:
    """Shift the frames by a random offset, and flip them horizontally with probability 0.5."""
    shifts = torch.randint(-_MAX_SHIFT_PIXELS, _MAX_SHIFT_PIXELS + 1, (2, 1))
    rows, columns = (torch.arange(FRAME_SIZE) + shifts).clamp(0, FRAME_SIZE - 1).to(unit.device)
    return unit[:, rows][:, :, columns.flip(0) if torch.rand(()) < 0.5 else columns]
