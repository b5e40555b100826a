import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize
from transformers import XCLIPModel

from upstander_core.config.settings import load_settings
from upstander_ml.encoders.xclip.checkpoint import CHECKPOINT
from upstander_ml.encoders.xclip.cpu import CpuRuntime
from upstander_ml.encoders.xclip.gpu import GpuRuntime, load_float16_network
from upstander_ml.encoders.xclip.network import PIXEL_MEAN, PIXEL_STD, load_network
from upstander_ml.encoders.xclip.openvino_runtime import ov
from upstander_ml.encoders.xclip.quantization import Int8Convolution, Int8Linear, round_weights


@pytest.fixture(scope="module")
def rounded_float32_embeddings(checkpoint, views):
    return round_weights(load_network(checkpoint))(torch.from_numpy(views)).numpy()


def compute_relative_error(actual, expected):
    return np.linalg.norm(np.asarray(actual) - np.asarray(expected)) / np.linalg.norm(expected)


@torch.inference_mode()
def test_network_matches_transformers(checkpoint, views):
    model = XCLIPModel.from_pretrained(CHECKPOINT.repository, revision=CHECKPOINT.revision).eval()
    for layer in model.vision_model.encoder.layers:
        layer.num_frames = 4
    pixels = (torch.from_numpy(views) / 255 - torch.tensor(PIXEL_MEAN)) / torch.tensor(PIXEL_STD)
    frames = model.vision_model(pixel_values=pixels.flatten(0, 1).permute(0, 3, 1, 2)).pooler_output
    frames = model.visual_projection(frames).unflatten(0, (2, 4))
    positions = model.mit.position_embedding
    positions.data = (positions[:, ::2] + positions[:, 1::2]) / 2
    expected = normalize(model.mit(frames).pooler_output) + normalize(frames.mean(1))
    actual = load_network(checkpoint)(torch.from_numpy(views))
    torch.testing.assert_close(actual, expected, atol=2e-4, rtol=1e-3)


def test_int8_runtime_matches_float32_at_any_batch_size(checkpoint, views):
    runtime = CpuRuntime(checkpoint, load_settings().cache_dir)
    actual = runtime.embed_batch(views)
    assert np.array_equal(actual[1:], runtime.embed_batch(views[1:]))
    expected = load_network(checkpoint)(torch.from_numpy(views))
    assert torch.cosine_similarity(torch.from_numpy(actual), expected).min() > 0.98


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("unsigned", [False, True])
@pytest.mark.parametrize("layer_class", [Int8Linear, Int8Convolution])
def test_int8_layer_matches_float32_linear(layer_class, unsigned):
    torch.manual_seed(0)
    linear = torch.nn.Linear(256, 64).requires_grad_(False)
    # Clamping puts maximal inputs next to maximal weights, where a 16-bit sum would overflow.
    tokens = torch.randn(4, 5, 256).clamp(-0.1 if unsigned else -1, 1)
    linear.weight.clamp_(-0.03, 0.03)
    model = ov.convert_model(layer_class(linear, unsigned), example_input=tokens, input=[4, 5, 256])
    compiled = ov.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    # Rounding to 127 weight levels gives an error of about 0.4%.
    assert compute_relative_error(compiled([tokens.numpy()])[0], linear(tokens)) < 0.006


def test_fused_float16_network_matches_float32(checkpoint, views, rounded_float32_embeddings):
    actual = load_float16_network(checkpoint)(torch.from_numpy(views[:1])).float()
    assert compute_relative_error(actual, rounded_float32_embeddings[:1]) < 0.01


@pytest.mark.skipif(not torch.cuda.is_available(), reason="No GPU.")
def test_gpu_runtime_matches_float32_at_any_batch_size(
    checkpoint, views, rounded_float32_embeddings
):
    runtime, random = GpuRuntime(checkpoint), np.random.default_rng(0)
    for batch_size in (1, 300, 5, 128, 17, 64, 33, 2):
        indices = random.integers(len(views), size=batch_size)
        actual = runtime.embed_batch([views[index] for index in indices])
        errors = map(compute_relative_error, actual, rounded_float32_embeddings[indices])
        assert max(errors) < 0.01


def test_openvino_telemetry_is_disabled():
    code = (
        "import upstander_ml.encoders.xclip.cpu, openvino.tools.ovc.telemetry_utils as t;"
        "print(t.tm.__name__)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip().endswith(b"telemetry_stub")
