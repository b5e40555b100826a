"""Mini-batch training of the heads that contain a neural network."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, OneCycleLR

from upstander_ml.encoders.torch_threads import limit_to_one_thread
from upstander_ml.heads.trainer import Samples

# A window inherits the label of its clip, which is not correct for every window.
_LABEL_SMOOTHING = 0.05
_WEIGHT_DECAY = 0.1


def run_training_loop(
    network: nn.Module,
    compute_loss: Callable[[Tensor], Tensor],
    batches: Iterable[Tensor],
    optimizer: Optimizer,
    scheduler: LRScheduler | None = None,
) -> None:
    """Take one optimiser step per batch of sample indices, then switch to evaluation mode."""
    network.train()
    for indices in batches:
        optimizer.zero_grad()
        torch.autograd.backward(compute_loss(indices))
        optimizer.step()
        if scheduler:
            scheduler.step()
    network.eval()


def train_binary_classifier(
    network: nn.Module,
    get_inputs: Callable[[Tensor], Tensor],
    samples: Samples,
    step_count: int,
    batch_size: int,
    learning_rate: float,
) -> None:
    """Train a network with output shape (batch, 1) on one CPU thread, then freeze it.

    `get_inputs` maps window indices to the network's inputs. Windows are sampled in proportion to
    their weights, so the training time does not depend on the size of `samples`.
    """
    targets = torch.from_numpy(samples.violent).float()
    targets = targets.clamp(_LABEL_SMOOTHING, 1 - _LABEL_SMOOTHING)
    batches = torch.multinomial(
        torch.from_numpy(samples.weights), step_count * batch_size, replacement=True
    ).view(step_count, batch_size)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    scheduler = OneCycleLR(optimizer, learning_rate, total_steps=step_count)

    def compute_loss(indices: Tensor) -> Tensor:
        logits = network(get_inputs(indices))[:, 0]
        return functional.binary_cross_entropy_with_logits(logits, targets[indices])

    with limit_to_one_thread():
        run_training_loop(network, compute_loss, batches, optimizer, scheduler)
    network.requires_grad_(False)
