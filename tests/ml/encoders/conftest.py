import numpy as np
import pytest

from tests.support.clips import make_ball_scene
from upstander_core.config.settings import load_settings
from upstander_ml.encoders.xclip.checkpoint import CHECKPOINT


@pytest.fixture(scope="session")
def checkpoint():
    return CHECKPOINT.fetch_weights(load_settings().model_dir)


@pytest.fixture(scope="session")
def views():
    scenes = (
        make_ball_scene((224, 224), radius=30),
        make_ball_scene((224, 224), position=(0.2, 0.7)),
    )
    return np.array([[draw_frame(index / 2) for index in range(4)] for draw_frame in scenes])
