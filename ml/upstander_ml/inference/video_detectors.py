"""The video detectors, by their value of `UPSTANDER_VIDEO_DETECTOR`."""

from upstander_core.config.choices import select_choice
from upstander_core.config.settings import Settings
from upstander_ml.inference.detector import DetectorFactory
from upstander_ml.inference.xclip import XClipDetector
from upstander_ml.papers.c3d.detector import C3dDetector
from upstander_ml.papers.dtsvm.detector import DtSvmDetector, Mog2Detector

VIDEO_DETECTORS: dict[str, DetectorFactory] = {
    "xclip": XClipDetector,
    "dt-svm": DtSvmDetector,
    "dt-svm-mog2": Mog2Detector,
    "c3d": C3dDetector,
}


def select_video_detector(settings: Settings) -> DetectorFactory:
    return select_choice(VIDEO_DETECTORS, settings.video_detector, "UPSTANDER_VIDEO_DETECTOR")
