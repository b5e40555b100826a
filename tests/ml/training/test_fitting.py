from dataclasses import replace
from itertools import compress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.support.samples import MinimalTrainer
from upstander import Settings, SetupError
from upstander_core.schemas.messages import Interval
from upstander_ml.evaluation.cross_validation import merge_held_out_evidence, score_partitions
from upstander_ml.evaluation.headline import compute_headline
from upstander_ml.evaluation.metrics import compute_metrics
from upstander_ml.evaluation.splits import split_by_fold, split_by_set, split_randomly
from upstander_ml.proposals.observations import Observation, Proposal, SpanFeatures
from upstander_ml.training.candidates import Candidate, parse_candidate
from upstander_ml.training.examples import Example
from upstander_ml.training.fitting import Fitter
from upstander_ml.training.manifest import LabelledClip
from upstander_ml.training.weighting import get_labels

FEATURE_COUNT = 100


class SyntheticTrainer(MinimalTrainer):
    feature_scales = np.ones(FEATURE_COUNT)


class TrainOnceTrainer(SyntheticTrainer):
    trains_once = True


def make_candidate(trainer, shipped_path=None):
    detector = SimpleNamespace(
        name="synthetic", shipped_head_path=shipped_path, trainer=SyntheticTrainer
    )
    return Candidate("synthetic", "video", detector, trainer)


def make_example(index, features, violent, set_name):
    clip = LabelledClip(Path(str(index)), violent, set_name, str(index), index % 5)
    return Example(
        clip, True, [SpanFeatures((Observation(Interval(0, 2), (Proposal(features),)),))]
    )


def make_examples(count, separation, seed=0, set_name="set"):
    rng = np.random.default_rng(seed)
    return [
        make_example(
            index, rng.normal(separation * (index % 2), 1, FEATURE_COUNT), index % 2 == 1, set_name
        )
        for index in range(count)
    ]


def fit_head(trainer, examples, shipped_path=None):
    return Fitter(make_candidate(trainer, shipped_path), Settings()).fit_head(examples)


def score_examples(head, examples):
    return head.compute_probabilities([example.get_window_features()[0][0] for example in examples])


def compute_held_out_auc(examples, split, trainer):
    partition_by_clip = split([example.clip for example in examples])
    evidence = merge_held_out_evidence(
        score_partitions(make_candidate(trainer), examples, partition_by_clip, Settings())
    )
    return roc_auc_score(
        get_labels(examples),
        [evidence[example.clip][0].windows[0].probability for example in examples],
    )


@pytest.mark.parametrize("trainer", [SyntheticTrainer(), TrainOnceTrainer()])
def test_probabilities_are_calibrated_on_new_clips(trainer):
    head = fit_head(trainer, make_examples(1500, 0.2))
    held_out_examples = make_examples(3000, 0.2, seed=1)
    metrics = compute_metrics(
        get_labels(held_out_examples),
        score_examples(head, held_out_examples),
        ["one"] * len(held_out_examples),
    )
    assert metrics.calibration_error < 0.04
    assert head.reliability == pytest.approx(2 * metrics.auc - 1, abs=0.06)


@pytest.mark.parametrize("trainer", [SyntheticTrainer(), TrainOnceTrainer()])
def test_cross_validation_does_not_leak_labels(trainer):
    assert compute_held_out_auc(make_examples(150, 0), split_by_fold, trainer) < 0.62
    assert compute_held_out_auc(make_examples(150, 0.5), split_by_fold, trainer) > 0.95


def score_folds(trainer, examples, shipped_path=None):
    partitions = split_by_fold([example.clip for example in examples])
    return score_partitions(make_candidate(trainer, shipped_path), examples, partitions, Settings())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "trainer",
    [*(SyntheticTrainer(fit=fit) for fit in ("fresh", "adapt", "none")), TrainOnceTrainer()],
)
def test_labels_of_outer_fold_do_not_change_its_threshold(trainer, seed, tmp_path):
    shipped_path = tmp_path / "synthetic.json"
    shipped_path.write_bytes(fit_head(SyntheticTrainer(), make_examples(100, 0.1)).to_bytes())
    examples = make_examples(150, 0.15, seed + 1, "site")
    labels = get_labels(examples)
    labels[seed::5] = np.random.default_rng(seed).permutation(labels[seed::5])
    permuted = [
        replace(example, clip=replace(example.clip, violent=bool(violent)))
        for example, violent in zip(examples, labels, strict=True)
    ]
    expected, actual = (
        compute_headline(score_folds(trainer, data, shipped_path), 20, [150])
        .operating_points[0]
        .thresholds
        for data in (examples, permuted)
    )
    assert actual[str(seed)] == expected[str(seed)] > 0.5
    assert actual != expected


@pytest.mark.parametrize(
    ("trainer", "expected_training_count", "expected_inner_count"),
    # 5 sets of four folds and 10 sets of three, or one training for each outer fold.
    [(SyntheticTrainer(), 15, 120), (TrainOnceTrainer(), 5, 30)],
)
def test_inner_evidence_is_held_out_and_needs_no_extra_training(
    trainer, expected_training_count, expected_inner_count, monkeypatch
):
    training_calls, train_head = [], MinimalTrainer.train_head

    def record_training(*arguments):
        training_calls.append(arguments)
        return train_head(*arguments)

    monkeypatch.setattr(MinimalTrainer, "train_head", record_training)
    partitions = score_folds(trainer, make_examples(150, 0))
    assert len(training_calls) == expected_training_count
    labels, probabilities = [], []
    for partition in partitions:
        assert len(partition.inner) == expected_inner_count
        assert partition.key not in {clip.fold for clip in partition.inner}
        labels += [clip.violent for clip in partition.inner]
        probabilities += [spans[0].windows[0].probability for spans in partition.inner.values()]
    assert roc_auc_score(labels, probabilities) < 0.65


def test_set_and_random_splits_hold_out_expected_clips():
    """The features predict the label within each set, but with opposite signs in the two sets."""
    examples = [
        *make_examples(100, 0.5, set_name="a"),
        *make_examples(100, -0.5, seed=1, set_name="b"),
    ]
    assert compute_held_out_auc(examples, split_by_set, SyntheticTrainer()) < 0.1
    clips = [example.clip for example in examples]
    partition_by_clip = split_randomly(clips)
    assert any(partition_by_clip[clip] != clip.fold for clip in clips)
    assert (
        np.bincount([partition_by_clip[clip] for clip in clips if clip.violent]).tolist()
        == [20] * 5
    )
    with pytest.raises(SetupError, match="two sets"):
        split_by_set(clips[:100])


def test_insufficient_data_is_rejected():
    single_fold = [
        replace(example, clip=replace(example.clip, fold=0)) for example in make_examples(100, 1)
    ]
    single_label = make_examples(100, 1)[::2]
    for examples in (make_examples(8, 1), single_fold, single_label):
        with pytest.raises(SetupError, match="Too little video"):
            fit_head(SyntheticTrainer(), examples)


def test_adaptation_outperforms_fresh_training_on_few_clips(tmp_path):
    shipped_path = tmp_path / "synthetic.json"
    shipped_path.write_bytes(fit_head(SyntheticTrainer(), make_examples(1000, 0.2)).to_bytes())
    site_examples = make_examples(20, 0.2, seed=1, set_name="site")
    held_out_examples = make_examples(1000, 0.2, seed=2)
    fresh_head = fit_head(SyntheticTrainer(fit="fresh"), site_examples, shipped_path)
    adapted_head = fit_head(SyntheticTrainer(fit="adapt"), site_examples, shipped_path)
    fresh_auc, adapted_auc = (
        roc_auc_score(get_labels(held_out_examples), score_examples(head, held_out_examples))
        for head in (fresh_head, adapted_head)
    )
    assert adapted_auc > fresh_auc + 0.1
    assert adapted_head.trained_on == {"set": 1000, "site": 20}
    for fit in ("adapt", "none"):
        candidate = make_candidate(SyntheticTrainer(fit=fit), shipped_path)
        with pytest.raises(SetupError, match="was trained on a set named set"):
            score_partitions(candidate, held_out_examples, {}, Settings())


def test_adaptation_to_past_alerts_preserves_recall(tmp_path):
    initial_head = fit_head(SyntheticTrainer(), make_examples(1000, 0.2))
    (shipped_path := tmp_path / "synthetic.json").write_bytes(initial_head.to_bytes())
    site_examples = make_examples(1500, 0.2, seed=1, set_name="site")
    violent_examples = make_examples(1000, 0.2, seed=2)[1::2]
    alerts = list(compress(site_examples, score_examples(initial_head, site_examples) >= 0.85))
    adapted_head = fit_head(SyntheticTrainer(fit="adapt"), alerts, shipped_path)
    recalibrated_head = fit_head(
        SyntheticTrainer(fit="adapt", calm_per_fight=1), alerts, shipped_path
    )
    initial_recall, adapted_recall, recalibrated_recall = (
        np.mean(score_examples(head, violent_examples) >= 0.85)
        for head in (initial_head, adapted_head, recalibrated_head)
    )
    assert adapted_recall > 0.9 * initial_recall > 2 * recalibrated_recall


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("best", "the choices are xclip, dt-svm"),
        (
            "dt-svm:kernal=rbf",
            "kernal: unknown option; the options are fit, calm_per_fight, features",
        ),
        ("dt-svm:kernel=round", "kernel: Input should be 'linear'"),
        ("dt-svm:fit=adapt", "cannot be adapted"),
        ("c3d:sports1m=absent.pth", "sports1m: Path does not point to a file"),
    ],
)
def test_invalid_candidate_is_rejected(text, message):
    with pytest.raises(SetupError, match=message):
        parse_candidate(text)


def test_option_value_may_contain_commas_and_colons(tmp_path):
    (path := tmp_path / "a, b:c.pth").touch()
    trainer = parse_candidate(f"c3d:sports1m={path}, epochs=3").trainer
    assert (trainer.sports1m, trainer.epochs) == (path, 3)
