import hashlib
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.samples import TwoFeatureTrainer
from upstander import Settings, SetupError
from upstander_ml.encoders.checkpoint import Checkpoint
from upstander_ml.heads.logistic import LogisticHead
from upstander_ml.inference.detector import load_head


def test_model_dir_must_contain_pinned_weights(tmp_path):
    checkpoint = Checkpoint("maker/model", "abc", hashlib.sha256(b"weights").hexdigest())
    with pytest.raises(SetupError, match="upstander download"):
        checkpoint.fetch_weights(tmp_path)
    (path := tmp_path / "model" / "model.safetensors").parent.mkdir()
    path.write_bytes(b"weig")
    with pytest.raises(SetupError, match="is not maker/model"):
        checkpoint.fetch_weights(tmp_path)
    path.write_bytes(b"weights")
    assert checkpoint.fetch_weights(tmp_path) == path


def test_site_head_must_match_detector(tmp_path):
    (shipped_path := tmp_path / "shipped" / "a.json").parent.mkdir()
    shipped_path.write_bytes(LogisticHead(detector="a-2", bias=5, weights=[0, 0]).to_bytes())
    detector = SimpleNamespace(
        name="a-2", shipped_head_path=shipped_path, trainer=TwoFeatureTrainer
    )

    def load_site_head(**fields):
        if fields:
            (tmp_path / "a.json").write_bytes(LogisticHead(bias=1, **fields).to_bytes())
        return load_head(detector, Settings(heads_dir=tmp_path))

    with pytest.raises(SetupError, match="contains no head files"):
        load_site_head()
    with pytest.raises(SetupError, match="train it again"):
        load_site_head(detector="a-1", weights=[1, 1])
    with pytest.raises(SetupError, match="weights has length 1, expected 2"):
        load_site_head(detector="a-2", weights=[1])
    head = load_site_head(detector="a-2", weights=[2, 0])
    assert head.compute_probabilities([np.array([-0.5, 7])]) == 0.5


def test_default_heads_load_and_score_without_torch():
    code = """
import sys
from upstander_core.config.settings import Settings
from upstander_ml.inference.detector import load_head
from upstander_ml.inference.models import select_detectors

for detector in select_detectors(Settings()).values():
    load_head(detector, Settings()).compute_probabilities([detector.trainer.feature_scales])
print("torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
