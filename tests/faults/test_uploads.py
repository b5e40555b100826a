"""A short fault trial with uploads. benchmarks/faults.py runs the long one."""

import pytest

from tests.faults.injection import build_faults
from tests.faults.trial import FaultTrial
from tests.support.clips import make_ball_scene, synthesize_voice, write_clip
from tests.support.cluster import Cluster
from tests.support.footage import FIGHT_CLIP, HAS_FOOTAGE

# The services are restarted many times, so use the detectors with the shortest start-up.
DETECTOR_SETTINGS = {"video_detector": "dt-svm", "audio_detector": "mfcc-cnn"}


@pytest.mark.parametrize(("store", "replica_count"), [("sqlite", 1), ("postgresql", 2)])
def test_every_upload_is_processed_exactly_once(tmp_path, receiver, store, replica_count):
    (invalid_clip := tmp_path / "invalid.mp4").write_text("<html>")
    ball_clip = write_clip(tmp_path / "ball.mp4", make_ball_scene(), audio=synthesize_voice(2))
    clips = [ball_clip, invalid_clip, *([FIGHT_CLIP] if HAS_FOOTAGE else [])]
    with Cluster(
        tmp_path, store, replica_count, crash_on_marker=True, **DETECTOR_SETTINGS
    ) as cluster:
        trial = FaultTrial(cluster, receiver, clips)
        # The reversed order puts S3 first, so that its slow restart does not delay the end.
        faults = build_faults(cluster, receiver, outage_s=2)[::-1]
        trial.run_uploads(100, faults, fault_interval_s=3, poison_interval_s=0)
        assert trial.check_invariants()["analysis.completed"] >= 50
        leased_counts = {
            recovery.fault_name: recovery.leased_job_count for recovery in trial.list_recoveries()
        }
    assert leased_counts.pop("SIGKILL every recordings replica") > 0
    assert sum(count > 0 for count in leased_counts.values()) >= 3
