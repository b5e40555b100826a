"""The C3D detector. The whole network is trained, so it is the head and its features are pixels."""

from pathlib import Path

from upstander_ml.papers.c3d.trainer import C3dTrainer
from upstander_ml.papers.c3d.units import read_units
from upstander_ml.papers.encoderless import EncoderlessDetector


class C3dDetector(EncoderlessDetector):
    name = "c3d-1"
    shipped_head_path = Path(__file__).with_name("c3d.safetensors")
    trainer = C3dTrainer
    read_proposals = staticmethod(read_units)
    read_augmented = None
