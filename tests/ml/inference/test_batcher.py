import threading
from contextlib import closing
from types import SimpleNamespace

import numpy as np

from upstander_ml.inference.batcher import Batcher


def test_inputs_queued_during_batch_form_next_batch():
    started, resumed, batch_sizes = threading.Event(), threading.Event(), []

    def compute_features(batch):
        started.set()
        resumed.wait(10)
        batch_sizes.append(len(batch))
        return np.array([[1 / number] for number in batch])

    detector = SimpleNamespace(batch_size=4, compute_features=compute_features)
    with closing(Batcher(detector)) as batcher:
        failing_future = batcher.submit_inputs(0)
        started.wait(10)
        futures = [batcher.submit_inputs(number) for number in (1, 2, 4)]
        resumed.set()
        assert [future.result()[0] for future in futures] == [1, 0.5, 0.25]
    assert isinstance(failing_future.exception(), ZeroDivisionError)
    assert batch_sizes == [1, 3]


def test_urgent_input_runs_first_and_limits_later_batch_sizes():
    started, resumed, batches = threading.Event(), threading.Event(), []

    def compute_features(batch):
        started.set()
        resumed.wait(10)
        batches.append(batch)
        return np.zeros((len(batch), 1))

    detector = SimpleNamespace(batch_size=2, compute_features=compute_features)
    with closing(Batcher(detector)) as batcher:
        batcher.submit_inputs("running")
        started.wait(10)
        for name in ("first", "second", "live"):
            batcher.submit_inputs(name, urgent=name == "live")
        resumed.set()
    assert batches == [["running"], ["live"], ["first"], ["second"]]
