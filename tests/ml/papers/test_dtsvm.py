from typing import get_args

import numpy as np
import pytest
from sklearn.svm import SVC

from tests.support.clips import draw_background, make_ball_scene, make_static_scene, write_clip
from tests.support.footage import CLEAR_FIGHT_CLIP, requires_footage
from tests.support.samples import make_samples
from upstander import Analyzer, Settings
from upstander_ml.papers.dtsvm.features import FEATURE_NAMES, apply_log_transform
from upstander_ml.papers.dtsvm.flow import ADDED_FLOW_FEATURES, PAPER_FLOW_FEATURES, measure_flow
from upstander_ml.papers.dtsvm.foreground import (
    create_knn_subtractor,
    create_mog2_subtractor,
    denoise_mask,
    find_foreground,
)
from upstander_ml.papers.dtsvm.head import DtSvmHead
from upstander_ml.papers.dtsvm.selection import compute_relief_f_weights, select_features_by_wrapper
from upstander_ml.papers.dtsvm.states import State, compute_next_state
from upstander_ml.papers.dtsvm.svm import Kernel
from upstander_ml.papers.dtsvm.targets import Targets, measure_targets
from upstander_ml.papers.dtsvm.trainer import DtSvmTrainer
from upstander_ml.papers.dtsvm.tree import compute_whiskers, fit_tree

GREY_BACKGROUND = draw_background((160, 90))[..., 0]
JERK_COLUMN, WIDTH_COLUMN = FEATURE_NAMES.index("flow_jerk"), FEATURE_NAMES.index("width")


def draw_block(left):
    frame = GREY_BACKGROUND.copy()
    frame[30:60, left : left + 12] = 255
    return frame


@pytest.mark.parametrize("create_subtractor", [create_knn_subtractor, create_mog2_subtractor])
def test_target_is_found_from_first_frame(create_subtractor):
    left_edges = range(10, 138, 8)
    masks = list(find_foreground([draw_block(left) for left in left_edges], create_subtractor))
    for left, mask in zip(left_edges, masks, strict=True):
        targets = measure_targets(mask)
        assert targets.count == 1
        assert targets.main_rectangle.centre == pytest.approx((left + 6, 45), abs=2)


def test_denoising_removes_small_blobs_and_fills_holes():
    noisy = np.zeros((40, 40), np.uint8)
    noisy[10:30, 10:30], noisy[18:21, 18:21], noisy[2:4, 2:4] = 255, 0, 255
    mask = denoise_mask(noisy)
    assert mask[13:28, 13:28].all()
    assert not mask[:7].any()


def test_targets_are_measured_after_rectangle_merging():
    mask = np.zeros((100, 100), np.uint8)
    mask[10:50, 10:30] = mask[52:60, 10:30] = mask[20:40, 70:80] = 1
    targets = measure_targets(mask)
    assert (targets.count, targets.width, targets.height) == (2, 0.2, 0.5)
    assert (targets.aspect_ratio, targets.rectangle_area) == (0.5, 0.1)
    assert (targets.target_area, targets.target_area_sum) == pytest.approx((0.096, 0.116))
    assert targets.centroid_distance == pytest.approx(0.552, abs=0.001)


def make_targets(area, min_area=0.03, distance=0.2, count=2):
    return Targets(count, target_area=area, min_target_area=min_area, centroid_distance=distance)


@pytest.mark.parametrize(
    ("previous_state", "targets", "expected_state"),
    [
        (4, Targets(), 0),
        (0, Targets(1, target_area=0.01), 1),
        (0, Targets(1, target_area=0.03), 3),
        (0, Targets(1, target_area=0.05), 4),
        (0, make_targets(0.04, distance=0.6), 6),
        (0, make_targets(0.12), 3),
        (0, make_targets(0.04, min_area=0.01), 1),
        (0, make_targets(0.04, min_area=0.01, count=3), 2),
        (0, make_targets(0.07), 2),
        (3, make_targets(0.07), 5),
        (4, make_targets(0.07, distance=0.6), 6),
        (5, make_targets(0.12), 3),
        (5, make_targets(0.04, min_area=0.01), 1),
        (5, make_targets(0.04), 5),
    ],
)
def test_state_transitions_match_paper(previous_state, targets, expected_state):
    assert compute_next_state(State(previous_state), targets) == expected_state


def test_flow_is_per_second_and_jerk_detects_oscillation():
    def measure_shifted_frames(shifts):
        grey_frames = [np.roll(GREY_BACKGROUND, shift, axis=1) for shift in shifts]
        masks = [np.pad(np.ones((50, 100), np.uint8), [(20, 20), (30, 30)])] * len(grey_frames)
        values = measure_flow([index / 8 for index in range(len(grey_frames))], grey_frames, masks)
        return dict(zip(PAPER_FLOW_FEATURES + ADDED_FLOW_FEATURES, values, strict=True))

    translating, oscillating = (
        measure_shifted_frames([0, 2, 4, 6, 8]),
        measure_shifted_frames([0, 2, 0, 2, 0]),
    )
    for name in PAPER_FLOW_FEATURES:
        assert translating[name] == pytest.approx(2 * 8 / 120, rel=0.05) == oscillating[name]
    assert translating["flow_relative_jerk"] < 0.05 < 1 < oscillating["flow_relative_jerk"]


def generate_samples(count=400, seed=0):
    """Violent windows have a high jerk. Width only identifies the scene, which has one label."""
    rng, scenes = np.random.default_rng(seed), np.arange(count) % 20
    features, violent = rng.lognormal(-2, 0.3, (count, len(FEATURE_NAMES))), scenes % 2 == 1
    features[:, JERK_COLUMN] *= np.where(violent, 2.5, 1)
    features[:, WIDTH_COLUMN] = np.linspace(0.1, 1, 20)[scenes]
    return make_samples(list(features), violent, folds=scenes % 5)


def test_relief_f_prefers_features_that_generalise():
    samples = generate_samples()
    weights = compute_relief_f_weights(
        np.array(samples.primary_proposals)[:, [JERK_COLUMN, WIDTH_COLUMN]],
        samples.violent,
        samples.folds,
    )
    assert weights[0] > 0.1
    assert weights[1] < 0.01


def test_wrapper_restores_eliminated_feature():
    scores = {(0, 1, 2): 5, (1, 2): 6, (2,): 1, (1,): 7, (0, 1): 8}

    def score_columns(columns):
        return scores.get(tuple(sorted(columns)), 0)

    assert select_features_by_wrapper([0, 1, 2], score_columns, min_gain=0) == [0, 1]


def test_whiskers_exclude_outliers():
    assert compute_whiskers(np.array([0.001, 1, 2, 3, 4, 5, 900])) == (1, 5)


def test_fitted_rules_are_precise_on_held_out_windows():
    rules, held_out = (
        fit_tree(generate_samples(), ["flow_jerk", "height"]),
        generate_samples(seed=1),
    )
    assert {(rule.feature, rule.side, rule.violent) for rule in rules} == {
        ("flow_jerk", ">", True),
        ("flow_jerk", "<", False),
    }
    for rule in rules:
        is_matched = rule.matches_features(np.array(held_out.primary_proposals))
        assert np.mean(held_out.violent[is_matched] == rule.violent) > 0.95


@pytest.mark.parametrize("kernel", get_args(Kernel))
def test_serialized_svm_matches_scikit_learn(kernel):
    samples = generate_samples(100)
    head = DtSvmTrainer(kernel=kernel, select=False).train_head(samples, Settings())
    svm = DtSvmHead.model_validate_json(head.to_bytes()).svm
    z_scores = (
        apply_log_transform(np.array(samples.primary_proposals)) - svm.means
    ) / svm.deviations
    reference = SVC(C=0.3, kernel=kernel, gamma="auto").fit(z_scores, samples.violent)
    expected = reference.decision_function(z_scores)
    assert svm.compute_margins(np.array(samples.primary_proposals)) == pytest.approx(
        expected, abs=0.01
    )


def test_first_matching_rule_decides_before_svm():
    head = DtSvmTrainer(tree="table5").train_head(generate_samples(200), Settings())
    assert "flow_jerk" in head.svm.features
    unmatched, large_target, single_person = (np.full(len(FEATURE_NAMES), 0.1) for _ in range(3))
    large_target[FEATURE_NAMES.index("target_area")] = 0.2
    large_target[FEATURE_NAMES.index("state_1")] = single_person[FEATURE_NAMES.index("state_1")] = 1
    assert [
        head.get_deciding_layer(features) for features in (unmatched, large_target, single_person)
    ] == [
        "svm",
        "tree: target_area > 0.13",
        "tree: state_1 > 0.5",
    ]
    assert head.compute_logits([large_target, single_person]).tolist() == [2, -2]


@pytest.fixture(scope="module", params=["dt-svm", "dt-svm-mog2"])
def offline_analyzer(request, tmp_path_factory):
    """An analyser with an model_dir `model_dir`, which prevents every download."""
    model_dir = tmp_path_factory.mktemp("models")
    settings = Settings(video_detector=request.param, audio_detector="off", model_dir=model_dir)
    with Analyzer(settings) as analyzer:
        yield analyzer


def test_shipped_head_reports_deciding_layer(offline_analyzer, tmp_path):
    moving_analysis = offline_analyzer.analyze(
        write_clip(tmp_path / "ball.mp4", make_ball_scene(position=(0.25, 0.5)))
    )
    (window,) = moving_analysis.evidence.video.windows
    assert window.decided_by.startswith(("tree: ", "svm"))
    assert window.box[2] < 0.5
    static_analysis = offline_analyzer.analyze(
        write_clip(tmp_path / "static.mp4", make_static_scene())
    )
    assert (static_analysis.violent, static_analysis.evidence.video.windows[0].box) == (False, None)


@requires_footage
def test_scoring_is_deterministic(offline_analyzer):
    first, second = offline_analyzer.analyze_many([CLEAR_FIGHT_CLIP] * 2)
    assert first.evidence == second.evidence
