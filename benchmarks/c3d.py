"""Cross-validates C3D, trained from scratch, over five folds. Uses a GPU if one is available.

Unlike `upstander evaluate`, it holds out no fold for calibration.

python -m benchmarks.c3d MANIFEST SET [--width 0.125] [--epochs 50] [--seeds 1]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from upstander_core.config.settings import Settings
from upstander_ml.papers.c3d.detector import C3dDetector
from upstander_ml.papers.c3d.network import C3d
from upstander_ml.papers.c3d.trainer import DEFAULT_EPOCH_COUNT
from upstander_ml.papers.c3d.training import train_from_scratch
from upstander_ml.training.examples import Dataset
from upstander_ml.training.manifest import read_labelled_clips


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("manifest", type=Path)
    parser.add_argument("set")
    parser.add_argument("--width", type=float, default=1.0)
    parser.add_argument("--epochs", type=int, default=DEFAULT_EPOCH_COUNT)
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.backends.cudnn.benchmark = True
    clips = read_labelled_clips([arguments.manifest], [arguments.set])
    units = {
        example.clip: torch.from_numpy(np.array(example.get_window_features())[:, 0]).to(device)
        for example in Dataset(clips, Settings()).get_examples("video", C3dDetector)
    }
    clip_labels = np.array([clip.violent for clip in clips])

    print("| Seed | Correct | AUC | Time for all folds |\n|---|---|---|---|")
    for seed in range(arguments.seeds):
        torch.manual_seed(seed)
        started_at, scores = time.perf_counter(), {}
        for fold in sorted({clip.fold for clip in clips}):
            training_clips = [clip for clip in clips if clip.fold != fold]
            labels = torch.tensor([clip.violent for clip in training_clips for _ in units[clip]])
            training_units = torch.cat([units[clip] for clip in training_clips])
            network = C3d(arguments.width).to(device)
            weights = torch.ones(len(labels), device=device)
            train_from_scratch(
                network, training_units, labels.to(device), weights, arguments.epochs
            )
            for clip in clips:
                if clip.fold == fold:
                    scores[clip] = network(units[clip]).softmax(1)[:, 1].max().item()
        probabilities = np.array([scores[clip] for clip in clips])
        correct_text = f"{((probabilities >= 0.5) == clip_labels).sum()} of {len(clips)}"
        elapsed_s = time.perf_counter() - started_at
        auc = roc_auc_score(clip_labels, probabilities)
        print(f"| {seed} | {correct_text} | {auc:.3f} | {elapsed_s:.0f} s |")


if __name__ == "__main__":
    main()
