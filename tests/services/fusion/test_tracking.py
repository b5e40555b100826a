import random
import time
from pathlib import Path

import pytest

from tests.support.site import add_camera, drain_service, list_rows, process_live_window
from upstander import Analysis
from upstander_core.db import cameras
from upstander_core.db.tables import CameraRow, IncidentRow, TrialEpisodeRow, WindowRow
from upstander_core.queue import windows
from upstander_core.schemas.camera import CONTINUE_THRESHOLD, OPEN_THRESHOLDS
from upstander_core.schemas.messages import Plan, SpanEvidence, WindowScore
from upstander_fusion.incidents import tracking
from upstander_fusion.incidents.live import LiveFusionService
from upstander_ml.decision.incident_state import Episode, find_episodes
from upstander_ml.decision.verdict import VerdictBuilder
from upstander_ml.evaluation.replay import replay_incidents
from upstander_ml.training.manifest import LabelledClip


@pytest.fixture
def backend(open_backend):
    """Use the filesystem blob store, because S3 latency would shift the window timestamps."""
    return open_backend(blob_url=None)


def test_out_of_order_windows_give_one_incident_per_camera(backend):
    hall, gym = add_camera(backend), add_camera(backend, "Gym", group="sport")
    for probability, age_s in ((0.8, 16), (0.9, 10), (0.99, 12), (0.6, 4), (0.2, 2)):
        process_live_window(backend, hall, probability, age_s)
    process_live_window(backend, gym, 0.9)
    first, second = list_rows(backend, IncidentRow)
    assert (first.camera, first.probability, second.group) == ("Hall", 0.99, "sport")
    assert first.ended_at - first.started_at == pytest.approx(10, abs=0.9)
    assert list_rows(backend, WindowRow) == []


def test_incident_closes_after_cooldown_and_ignores_late_window(backend):
    hall, fusion = add_camera(backend), LiveFusionService(backend)
    process_live_window(backend, hall, 0.9, age_s=30)
    process_live_window(backend, add_camera(backend, "Gym"), 0.9, age_s=15)
    fusion.close_expired_incidents()
    process_live_window(backend, hall, 0.9, age_s=32)
    assert [row.status for row in list_rows(backend, IncidentRow)] == ["closed", "open"]
    process_live_window(backend, hall, 0.9)
    assert len(list_rows(backend, IncidentRow)) == 3


def test_incident_stays_open_while_window_is_queued(backend):
    hall, gym = add_camera(backend), add_camera(backend, "Gym")
    for camera in (hall, gym):
        process_live_window(backend, camera, 0.9, age_s=30)
    with backend.database.begin_write() as session:
        for camera, age_s in ((hall, 15), (gym, 2)):
            windows.enqueue_window(session, camera, time.time() - age_s, b"clip", has_audio=False)
    LiveFusionService(backend).close_expired_incidents()
    assert [row.status for row in list_rows(backend, IncidentRow)] == ["open", "closed"]


def test_threshold_and_strict_mode_are_per_camera(backend):
    for name, options, probability, audio_probability in (
        ("high", {"sensitivity": "high"}, 0.75, None),
        ("low", {"sensitivity": "low"}, 0.9, None),
        ("custom", {"sensitivity": "low", "threshold": 0.6}, 0.65, None),
        ("corridor", {}, 0.99, 0.1),
        ("gym", {"calm_sound_means_play": True}, 0.99, 0.1),
    ):
        process_live_window(
            backend,
            add_camera(backend, name, **options),
            probability,
            audio_probability=audio_probability,
        )
    assert [row.camera for row in list_rows(backend, IncidentRow)] == ["high", "custom", "corridor"]


def test_fight_that_outlasts_trial_raises_alert(backend):
    hall = add_camera(backend, trial=True)
    process_live_window(backend, hall, 0.6, age_s=8)
    process_live_window(backend, hall, 0.9, age_s=6)
    assert [row.probability for row in list_rows(backend, TrialEpisodeRow)] == [0.9]
    with backend.database.begin_write() as session:
        row = CameraRow.find_by_id(session, hall)
        cameras.update_definition(
            session, row, cameras.parse_definition(row).model_copy(update={"trial": False})
        )
    process_live_window(backend, hall, 0.9, age_s=4)
    process_live_window(backend, hall, 0.9, age_s=2)
    assert [row.silent for row in list_rows(backend, IncidentRow)] == [True, False]


def generate_windows(seed):
    """Generate windows with gaps, as a motion filter leaves them, and scores at each threshold."""
    rng = random.Random(seed)
    probabilities = [0.1, 0.49, 0.6, 0.99, CONTINUE_THRESHOLD, *OPEN_THRESHOLDS.values()]
    return [
        WindowScore(2 * index, 2 * index + 2, rng.choice(probabilities), (index / 100, 0, 1, 1))
        for index in sorted(rng.sample(range(60), 25))
    ]


def run_live_path(backend, camera_id, scores, origin, seed):
    """Fuse each window through the queue, and run the closing task at a simulated time."""
    rng, service = random.Random(seed), LiveFusionService(backend)
    for score in scores:
        evidence = SpanEvidence("model", 0.8, (WindowScore(0, 2, score.probability, score.box),))
        with backend.database.begin_write() as session:
            windows.enqueue_window(session, camera_id, origin + score.start_s, b"clip", False)
            window = windows.claim_window(session, "video")
            windows.advance_window_stage(session, window, "video", evidence)
            queue_delay_s = rng.choice([0, 30])
            now = origin + score.end_s + queue_delay_s
            tracking.close_expired_incidents(session, backend.settings, now)
        drain_service(service)


def list_episodes(backend, table, origin):
    return [
        Episode(
            row.started_at - origin, row.ended_at - origin, row.peak_at - origin, row.probability
        )
        for row in list_rows(backend, table)
    ]


@pytest.mark.parametrize("sensitivity", OPEN_THRESHOLDS)
@pytest.mark.parametrize("seed", range(2))
def test_live_path_matches_replay(open_backend, seed, sensitivity):
    cooldown_s = 4
    backend = open_backend(blob_url=None, cooldown_s=cooldown_s)
    scores, origin = generate_windows(f"{seed} {sensitivity}"), int(time.time())
    camera_id = add_camera(backend, sensitivity=sensitivity, trial=True)
    run_live_path(backend, camera_id, scores, origin, seed)

    evidence = SpanEvidence("model", 0.8, tuple(scores))
    analysis = VerdictBuilder(backend.settings)(Analysis(), Plan(120), [evidence], [])
    clip = LabelledClip(Path("clip"), False, "set", "group")
    replay_metrics = replay_incidents({clip: analysis}, cooldown_s)[sensitivity]
    expected_episodes, expected_trial_episodes = (
        find_episodes(analysis.evidence.video.windows, threshold, cooldown_s)
        for threshold in (OPEN_THRESHOLDS[sensitivity], CONTINUE_THRESHOLD)
    )
    assert list_episodes(backend, IncidentRow, origin) == expected_episodes
    assert list_episodes(backend, TrialEpisodeRow, origin) == expected_trial_episodes

    rows = list_rows(backend, IncidentRow)
    boxes_by_midpoint = {score.start_s + 1: list(score.box) for score in scores}
    assert len(rows) == replay_metrics.false_incidents > 1
    assert [row.box for row in rows] == [boxes_by_midpoint[row.peak_at - origin] for row in rows]
    assert {row.status for row in rows[:-1]} == {"closed"}


@pytest.mark.parametrize("empty_stores", ["postgresql"], indirect=True)
def test_closing_skips_concurrently_extended_incident(backend, monkeypatch):
    """SQLite serialises write transactions, so only PostgreSQL has this race."""
    hall = add_camera(backend)
    process_live_window(backend, hall, 0.9, age_s=30)

    def extend_incident(*_):
        process_live_window(backend, hall, 0.9, age_s=15)
        return True

    monkeypatch.setattr(tracking, "should_close_incident", extend_incident)
    LiveFusionService(backend).close_expired_incidents()
    assert [row.status for row in list_rows(backend, IncidentRow)] == ["open"]
