"""Converts the checkpoint to an int8 OpenVINO model. Arguments: CHECKPOINT OUTPUT_PATH."""

import sys
import warnings
from pathlib import Path

import torch

from upstander_ml.encoders.xclip.network import load_network
from upstander_ml.encoders.xclip.openvino_runtime import ov
from upstander_ml.encoders.xclip.quantization import quantize_network
from upstander_ml.encoders.xclip.shapes import VIEW_SHAPE


def convert_checkpoint(checkpoint: Path, output_path: Path) -> None:
    example = torch.zeros(1, *VIEW_SHAPE, dtype=torch.uint8)
    # Tracing warns that it fixes the shapes, which is intended.
    with warnings.catch_warnings(action="ignore"):
        network = quantize_network(load_network(checkpoint))
        model = ov.convert_model(network, example_input=example, input=list(example.shape))
    output_path.parent.mkdir()
    ov.save_model(model, output_path, compress_to_fp16=False)


if __name__ == "__main__":
    convert_checkpoint(*map(Path, sys.argv[1:]))
