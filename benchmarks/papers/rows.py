"""Defines the data sets and the Markdown row format of the tables in docs/papers.md."""

from collections.abc import Callable

from upstander_ml.evaluation.metrics import Metrics
from upstander_ml.training.examples import Dataset

AUDIO_CORPORA = ("emodb", "ased", "emogator")
# Loads the sets whose names are passed as arguments, or all sets if there are no arguments.
DatasetLoader = Callable[..., Dataset]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def format_with_interval(metrics: Metrics, name: str) -> str:
    lower, upper = metrics.intervals[name]
    return f"{100 * getattr(metrics, name):.1f} ({100 * lower:.0f}-{100 * upper:.0f})"


def format_paper_columns(metrics: Metrics) -> list[str]:
    """Format the metrics that both papers report: accuracy, precision, recall and F1."""
    rates = metrics.precision, metrics.recall, metrics.f1
    accuracy = format_with_interval(metrics, "accuracy")
    return [accuracy, *(f"{100 * (rate or 0):.1f}" for rate in rates)]
