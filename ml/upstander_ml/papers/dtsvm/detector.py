"""The DT-SVM detectors. They have no neural network: the decoder process computes the features."""

from functools import partial
from pathlib import Path

from upstander_ml.papers.dtsvm.features import read_features
from upstander_ml.papers.dtsvm.foreground import create_knn_subtractor, create_mog2_subtractor
from upstander_ml.papers.dtsvm.trainer import DtSvmTrainer
from upstander_ml.papers.encoderless import EncoderlessDetector


class DtSvmDetector(EncoderlessDetector):
    name = "dt-svm-1"
    shipped_head_path = Path(__file__).with_name("dt-svm.json")
    trainer = DtSvmTrainer
    read_proposals = staticmethod(partial(read_features, create_knn_subtractor))
    read_augmented = None


class Mog2Detector(DtSvmDetector):
    name = "dt-svm-mog2-1"
    shipped_head_path = Path(__file__).with_name("dt-svm-mog2.json")
    read_proposals = staticmethod(partial(read_features, create_mog2_subtractor))
