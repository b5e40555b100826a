"""Cross-validates the detectors of the two papers."""

from benchmarks.papers.rows import (
    AUDIO_CORPORA,
    DatasetLoader,
    format_paper_columns,
    format_with_interval,
    print_row,
)
from upstander_ml.decision.verdict import VerdictBuilder
from upstander_ml.evaluation.cross_validation import compare_candidates
from upstander_ml.evaluation.report import SetMetrics, build_report
from upstander_ml.training.candidates import parse_candidate
from upstander_ml.training.examples import Dataset

FIXED_CAMERA_SETS = ("surveillance-fight", "ut-interaction", "everyday")
DT_SVM_VARIANTS = (
    "dt-svm",
    "dt-svm-mog2",
    *(f"dt-svm:tree=none,kernel={kernel}" for kernel in ("linear", "poly", "rbf", "sigmoid")),
    "dt-svm:tree=none",
    "dt-svm:tree=table5",
    "dt-svm:select=false",
    "dt-svm:features=paper",
)


def print_dt_svm_table(load_dataset: DatasetLoader) -> None:
    dataset = load_dataset(*FIXED_CAMERA_SETS)
    for variant in DT_SVM_VARIANTS:
        metrics = _cross_validate_detector(dataset, variant)["surveillance-fight"]
        print_row(f"`{variant}`", *format_paper_columns(metrics), f"{metrics.auc:.3f}")
    metrics = _cross_validate_detector(dataset, "dt-svm", "random")["surveillance-fight"]
    print_row("`dt-svm`, random folds", *format_paper_columns(metrics), f"{metrics.auc:.3f}")


def print_audio_table(load_dataset: DatasetLoader) -> None:
    for corpus in AUDIO_CORPORA:
        for detector in ("mfcc-cnn", "whisper"):
            metrics = _cross_validate_detector(load_dataset(corpus), detector)[corpus]
            balanced_accuracy = format_with_interval(metrics, "balanced_accuracy")
            print_row(corpus, f"`{detector}`", *format_paper_columns(metrics), balanced_accuracy)


def _cross_validate_detector(
    dataset: Dataset, detector: str, split: str = "folds"
) -> dict[str, SetMetrics]:
    verdict_builders = {"bounded": VerdictBuilder(dataset.settings)}
    runs = compare_candidates(dataset, [parse_candidate(detector)], verdict_builders, [split])
    return build_report(list(runs), dataset.settings.cooldown_s).sets
