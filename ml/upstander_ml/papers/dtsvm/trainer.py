"""The options of DT-SVM training."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveFloat

from upstander_core.config.settings import Settings
from upstander_ml.heads.trainer import Samples, Trainer
from upstander_ml.papers.dtsvm.features import FEATURE_NAMES, PAPER_FEATURE_NAMES
from upstander_ml.papers.dtsvm.head import DtSvmHead
from upstander_ml.papers.dtsvm.svm import Kernel
from upstander_ml.papers.dtsvm.tree import TABLE_5_RULES, fit_tree

_PRESET_TREES = {"table5": TABLE_5_RULES, "none": ()}


class DtSvmTrainer(Trainer):
    features: Literal["all", "paper"] = "all"
    select: bool = True
    kernel: Kernel | None = None
    c: PositiveFloat = 0.3
    tree: Literal["fitted", "table5", "none"] = "fitted"

    @classmethod
    def load_head(cls, path: Path, settings: Settings) -> DtSvmHead:
        return DtSvmHead.read_file(path)

    def train_head(self, samples: Samples, settings: Settings) -> DtSvmHead:
        # scikit-learn is slow to import.
        from upstander_ml.papers.dtsvm.training import fit_svm

        feature_names = FEATURE_NAMES if self.features == "all" else PAPER_FEATURE_NAMES
        is_fitted = self.tree == "fitted"
        return DtSvmHead(
            tree=fit_tree(samples, feature_names) if is_fitted else _PRESET_TREES[self.tree],
            svm=fit_svm(samples, feature_names, self.kernel, self.select, self.c),
        )
