import os

import numpy as np
import pytest
import torch
from torch.nn import functional

from tests.support.clips import make_ball_scene, write_clip
from tests.support.samples import make_samples
from upstander import Settings, SetupError
from upstander_core.media.clip import Clip
from upstander_core.media.plan import read_plan
from upstander_ml.inference.detector import load_head
from upstander_ml.papers.c3d.detector import C3dDetector
from upstander_ml.papers.c3d.network import C3d
from upstander_ml.papers.c3d.sports1m import load_sports1m
from upstander_ml.papers.c3d.trainer import C3dTrainer
from upstander_ml.papers.c3d.training import sum_weight_norms, train_classifier
from upstander_ml.papers.c3d.units import read_units


def test_each_window_gives_one_unit_at_low_frame_rate(tmp_path):
    clip = Clip(write_clip(tmp_path / "slow.mp4", make_ball_scene(), 4, fps=5), Settings().limits)
    (plan,) = read_plan(clip)
    shapes = [
        proposal.inputs.shape
        for window in read_units(clip, plan.video[0])
        for proposal in window.proposals
    ]
    assert shapes == [(16, 112, 112, 3)] * 2


def test_full_width_layers_match_paper():
    with torch.device("meta"):
        network = C3d()
        assert network(torch.zeros(3, 16, 112, 112, 3, dtype=torch.uint8)).shape == (3, 2)
    layers = list(network.modules())
    widths = [layer.out_features for layer in layers if isinstance(layer, torch.nn.Linear)]
    assert widths == [4096, 512, 32, 2]
    assert sum(isinstance(layer, torch.nn.Conv3d) for layer in layers) == 8


def test_regulariser_sums_unsquared_norms():
    layers = torch.nn.Sequential(torch.nn.Linear(2, 1), torch.nn.Linear(1, 1))
    layers[0].weight.data, layers[1].weight.data = torch.tensor([[3.0, 4]]), torch.tensor([[-2.0]])
    assert sum_weight_norms(layers).item() == pytest.approx(7)


def generate_static_and_flickering_units(count):
    is_flickering = np.arange(count) % 2 == 1
    units = np.random.default_rng(0).integers(256, size=(count, 16, 14, 14, 3), dtype=np.uint8)
    units[~is_flickering] = units[~is_flickering, :1]
    return list(units.repeat(8, axis=2).repeat(8, axis=3)), is_flickering


def test_trained_head_detects_flicker_and_round_trips(tmp_path):
    units, is_flickering = generate_static_and_flickering_units(12)
    head = C3dTrainer(epochs=25).train_head(make_samples(units[:8], is_flickering[:8]), Settings())
    logits = head.compute_logits(units[8:])
    assert logits[is_flickering[8:]].min() > logits[~is_flickering[8:]].max()
    named_head = head.model_copy(update={"detector": C3dDetector.name})
    (path := tmp_path / "c3d.safetensors").write_bytes(named_head.to_bytes())
    loaded_head = load_head(C3dDetector, Settings(heads_dir=tmp_path))
    assert loaded_head.compute_logits(units[8:]) == pytest.approx(logits, abs=1e-4)
    path.write_bytes(named_head.to_bytes()[:-9])
    with pytest.raises(SetupError, match="is not a head"):
        load_head(C3dDetector, Settings(heads_dir=tmp_path))


def test_missing_head_error_names_train_command():
    with pytest.raises(SetupError, match="upstander train DATA --detector c3d"):
        load_head(C3dDetector, Settings())


CHANNELS = {"1": 64, "2": 128, "3a": 256, "3b": 256, "4a": 512, "4b": 512, "5a": 512, "5b": 512}


@pytest.fixture(scope="module")
def sports1m():
    """Random weights with the layer names of c3d-pytorch."""
    torch.manual_seed(0)
    layers = torch.nn.ModuleDict({"fc6": torch.nn.Linear(8192, 4096)})
    for (name, output_channels), input_channels in zip(
        CHANNELS.items(), [3, *CHANNELS.values()], strict=False
    ):
        layers[f"conv{name}"] = torch.nn.Conv3d(input_channels, output_channels, 3, padding=1)
        torch.nn.init.kaiming_normal_(layers[f"conv{name}"].weight)
    return layers.requires_grad_(False)


@pytest.mark.parametrize("implementation", ["c3d-pytorch", "mmaction2"])
def test_checkpoint_features_match_reference_network(sports1m, implementation, tmp_path):
    state, mean = sports1m.state_dict(), (0, 0, 0)
    if implementation == "mmaction2":
        names = {f"conv{suffix}": f"conv{suffix.ljust(2, 'a')}.conv" for suffix in CHANNELS} | {
            "fc6": "fc6"
        }
        renamed = {
            f"backbone.{names[key.split('.')[0]]}.{key.split('.')[1]}": tensor
            for key, tensor in state.items()
        }
        state, mean = {"state_dict": renamed}, (104, 117, 128)
    torch.save(state, tmp_path / "c3d.pth")
    unit = torch.from_numpy(generate_static_and_flickering_units(2)[0][1])[None]
    values = (unit.float() - torch.tensor(mean)).permute(0, 4, 1, 2, 3)
    for name in CHANNELS:
        values = sports1m[f"conv{name}"](values).relu()
        if not name.endswith("a"):
            size, padding = (1, 2, 2) if name == "1" else 2, (0, 1, 1) if name == "5b" else 0
            values = functional.max_pool3d(values, size, padding=padding)
    expected = sports1m["fc6"](values.flatten(1)).relu()
    with torch.no_grad():
        actual = load_sports1m(tmp_path / "c3d.pth").compute_features(unit)
    torch.testing.assert_close(actual, expected, atol=0.05, rtol=1e-3)


def test_only_classifier_is_trained_from_checkpoint(sports1m, tmp_path):
    torch.save(sports1m.state_dict(), path := tmp_path / "c3d.pth")
    # A random backbone gives weak features, so one unit is solid red to make the task easy.
    units, is_flickering = generate_static_and_flickering_units(2)
    units[0][:] = 255, 0, 0
    head = C3dTrainer(sports1m=path).train_head(make_samples(units, is_flickering), Settings())
    assert np.array_equal(head.tensors["tower.0.weight"], sports1m["conv1"].weight)
    assert head.tensors["classifier.0.weight"].shape == (512, 4096)
    network, units = load_sports1m(path), torch.from_numpy(np.array(units))
    # A weight of 8 simulates a full batch. With 1, the regulariser would dominate the loss.
    train_classifier(network, units, torch.from_numpy(is_flickering), torch.full([2], 8), 50)
    assert network(units).argmax(1).tolist() == is_flickering.tolist()


def test_invalid_checkpoint_is_rejected_without_running_code(tmp_path):
    class DirectoryCreator:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "created"),)

    for checkpoint, message in [
        ({"conv1.weight": DirectoryCreator()}, "contains code"),
        ({"layer.weight": torch.ones(1)}, "not a C3D checkpoint"),
        ({"conv1.weight": torch.ones(64, 3, 7, 7)}, "no finite tensor conv1.weight"),
    ]:
        torch.save(checkpoint, tmp_path / "c3d.pth")
        with pytest.raises(SetupError, match=message):
            load_sports1m(tmp_path / "c3d.pth")
    assert not (tmp_path / "created").exists()
