import pytest
import torch

from upstander import Settings, SetupError
from upstander_ml.encoders import device

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="A usable GPU is present.")


@pytest.fixture(autouse=True)
def unusable_gpu(monkeypatch):
    """The driver and torch both report a GPU, but no kernel runs on it."""
    monkeypatch.setattr(device, "_has_cuda_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)


def test_auto_selects_cpu_when_no_kernel_runs(caplog):
    assert not device.should_use_gpu(Settings(device="auto"))
    assert "Using the CPU" in caplog.text


def test_explicit_cuda_fails_when_no_kernel_runs():
    with pytest.raises(SetupError, match="UPSTANDER_DEVICE is cuda"):
        device.should_use_gpu(Settings(device="cuda"))
