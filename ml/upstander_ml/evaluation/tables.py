"""Formats the report as text tables, for both the terminal and the HTML page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from upstander_ml.evaluation.headline import Headline
from upstander_ml.evaluation.metrics import Metrics
from upstander_ml.evaluation.replay import IncidentMetrics
from upstander_ml.evaluation.report import Report, RunMetrics, Scores, SetMetrics

_SPLIT_TITLES = {
    "folds": "By folds, with groups kept apart",
    "random": "By random folds, so a scene may be in both training and test data",
    "sets": "With the whole set left out of training",
}
LEGEND = (
    "Rates are in percent. A set with 5 or more groups has 95% intervals from resampling its"
    " groups. At 1% and At 5% are the recall at that false alarm rate. Video and Audio are the"
    " accuracy / AUC of that source without fusion."
)
_RATE_HEADINGS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "auc": "AUC",
    "recall_at_1_percent": "At 1%",
    "recall_at_5_percent": "At 5%",
}
HEADER = (
    "Set",
    "Clips",
    *_RATE_HEADINGS.values(),
    "Missed",
    "False\nalarms",
    "Calib.\nerror",
    "Video",
    "Audio",
)
CLIPS_TITLE = "Verdicts on whole clips"
INCIDENTS_TITLE = "Incidents, with each clip replayed as a camera without audio"
INCIDENTS_HEADER = (
    "Sensitivity",
    "Fights that open an incident",
    "Non-violent clips\nthat open an incident",
    "False incidents per\nhour of motion",
    "Upper 95%\nbound",
)


@dataclass(frozen=True, slots=True)
class Comparison:
    """The runs of one split, each keyed by the options in which it differs from the others."""

    title: str
    # The detectors and the rule that all runs have in common.
    shared: str
    runs: dict[str, RunMetrics]

    @property
    def sets(self) -> list[str]:
        return list(next(iter(self.runs.values())).sets)

    @property
    def headlines(self) -> dict[str, Headline]:
        """The headline of each video detector. It does not depend on the audio or the rule."""
        return {run.video: run.headline for run in self.runs.values() if run.headline}

    def get_scores(self, set_name: str) -> dict[str, Scores]:
        return {name: run.scores[set_name] for name, run in self.runs.items()}

    def format_metric_rows(self, set_name: str) -> Iterator[list[str]]:
        """Yield one row per run. The second line of a rate's cell is its confidence interval."""
        for name, run in self.runs.items():
            yield [f"{set_name}\n{name}".strip(), *_format_metric_cells(run.sets[set_name])]

    def format_incident_rows(self) -> list[list[str]]:
        return [
            [
                f"{sensitivity} ({metrics.threshold})\n{name}".strip(),
                *_format_incident_cells(metrics),
            ]
            for name, run in self.runs.items()
            for sensitivity, metrics in run.incidents.items()
        ]


def build_comparisons(report: Report) -> Iterator[Comparison]:
    for split in dict.fromkeys(run.split for run in report.runs):
        runs = [run for run in report.runs if run.split == split]
        fields = ("video", "audio", "rule")
        differing = [field for field in fields if len({getattr(run, field) for run in runs}) > 1]
        shared = _describe_run(runs[0], [field for field in fields if field not in differing])
        runs_by_name = {_describe_run(run, differing): run for run in runs}
        yield Comparison(_SPLIT_TITLES[split], shared, runs_by_name)


def _describe_run(run: RunMetrics, fields: Sequence[str]) -> str:
    return " + ".join(getattr(run, field) for field in fields)


def _format_metric_cells(metrics: SetMetrics) -> list[str]:
    counts = metrics.missed, metrics.false_alarms, f"{100 * metrics.calibration_error:.1f}"
    return [
        str(metrics.clips),
        *(_format_rate(metrics, name) for name in _RATE_HEADINGS),
        *map(str, counts),
        *map(_format_source_metrics, (metrics.video, metrics.audio)),
    ]


def _format_incident_cells(metrics: IncidentMetrics) -> list[str]:
    recalls = (f"{name} {100 * recall:.1f}%" for name, recall in metrics.fights_opened.items())
    false_fraction = metrics.calm_clips_opened
    rates = metrics.false_per_motion_hour, metrics.false_per_motion_hour_upper_95
    return [
        ", ".join(recalls) or "-",
        "-" if false_fraction is None else f"{100 * false_fraction:.1f}% of {metrics.calm_clips}",
        *("-" if rate is None else f"{rate:.1f}" for rate in rates),
    ]


def _format_rate(metrics: Metrics, name: str) -> str:
    value, bounds = getattr(metrics, name), metrics.intervals.get(name)
    interval = f"\n{100 * bounds[0]:.0f}-{100 * bounds[1]:.0f}" if bounds else ""
    return "-" if value is None else f"{100 * value:.1f}{interval}"


def _format_source_metrics(metrics: Metrics | None) -> str:
    if metrics is None:
        return "-"
    rates = (rate for rate in (metrics.accuracy, metrics.auc) if rate is not None)
    return "/".join(f"{100 * rate:.1f}" for rate in rates)
