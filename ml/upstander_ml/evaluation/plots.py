"""Draws the plots of the HTML report as SVG data URLs."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, roc_curve

from upstander_ml.decision.masses import VIOLENCE_THRESHOLD
from upstander_ml.evaluation.headline import Headline
from upstander_ml.evaluation.metrics import CALIBRATION_BIN_COUNT
from upstander_ml.evaluation.report import Scores

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "0",
    "text.parse_math": False,
}
_CLASS_NAMES = ("non-\nviolent", "violent")


def draw_recall_curve(headline: Headline) -> str | None:
    """Draw the oracle curve and the operating points. Return None without both labels."""
    if not headline.oracle_curve:
        return None
    # The rate of one false incident. The axis is linear below it and logarithmic above it.
    resolution = 1 / headline.calm_motion_hours
    rates = [point.false_per_motion_hour for point in headline.oracle_curve]
    outcome_rates = [
        point.overall.false_per_motion_hour or 0
        for point in headline.operating_points
        if point.overall
    ]
    max_rate = 1.5 * max(2 * resolution, *rates, *outcome_rates)
    # Repeat the last point, so that its step extends to the end of the axis.
    curve, rates = [*headline.oracle_curve, headline.oracle_curve[-1]], [*rates, max_rate]
    with mpl.rc_context(_STYLE):
        figure = Figure((7, 4.2), layout="constrained")
        axes = figure.subplots()
        axes.axvspan(0, resolution, color="0.92", label="Too little motion to resolve")
        axes.step(rates, [point.recall for point in curve], where="post", label="Oracle curve")
        if all(point.recall_interval for point in curve):
            lower, upper = np.array([point.recall_interval for point in curve]).T
            axes.fill_between(rates, lower, upper, step="post", alpha=0.15, label="95% interval")
        _draw_operating_points(axes, headline)
        axes.set_xscale("symlog", linthresh=resolution, linscale=0.3)
        ticks = LogLocator(subs=(1, 3)).tick_values(resolution, max_rate)
        axes.set_xticks([0, *(tick for tick in ticks if tick >= resolution)])
        axes.minorticks_off()
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:.0%}")
        axes.set(xlim=(0, max_rate), ylim=(0, 1.02))
        axes.set(xlabel="False incidents per hour of motion", ylabel="Recall")
        axes.grid(color="0.9")
        figure.legend(loc="outside lower center", ncols=2, frameon=False)
        return _encode_data_url(figure)


def draw_curves(scores_by_run: Mapping[str, Scores]) -> str | None:
    """Draw the ROC and calibration curves. Return None for a set with only one label."""
    if any(len(set(scores.labels)) < 2 for scores in scores_by_run.values()):
        return None
    with mpl.rc_context(_STYLE):
        figure = Figure((7, 3.4 + 0.2 * len(scores_by_run)), layout="constrained")
        roc_axes, calibration_axes = figure.subplots(1, 2)
        for run_name, scores in scores_by_run.items():
            roc_axes.plot(*roc_curve(scores.labels, scores.fused)[:2], label=run_name or "verdict")
            violent_fractions, mean_probabilities = calibration_curve(
                scores.labels, scores.fused, n_bins=CALIBRATION_BIN_COUNT
            )
            calibration_axes.plot(mean_probabilities, violent_fractions, marker=".")
        _format_unit_square(roc_axes, "ROC", "False alarm rate", "Recall")
        _format_unit_square(
            calibration_axes, "Calibration", "Predicted probability", "Fraction of violent clips"
        )
        figure.legend(loc="outside lower center", frameon=False)
        return _encode_data_url(figure)


def draw_confusion_matrix(scores: Scores) -> str:
    predictions = scores.fused >= VIOLENCE_THRESHOLD
    counts = confusion_matrix(scores.labels, predictions, labels=[False, True])
    row_fractions = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    with mpl.rc_context(_STYLE):
        figure = Figure((2.4, 2.1), layout="constrained")
        axes = figure.subplots()
        axes.pcolormesh([0, 1], [0, 1], row_fractions, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            color = "white" if row_fractions[row, column] > 0.6 else "black"
            axes.text(column, row, str(count), color=color, ha="center", va="center", size=12)
        axes.set(xlabel="Verdict", ylabel="Label", ylim=(1.5, -0.5))
        axes.set_xticks([0, 1], _CLASS_NAMES)
        axes.set_yticks([0, 1], _CLASS_NAMES)
        return _encode_data_url(figure)


def _draw_operating_points(axes: Axes, headline: Headline) -> None:
    """Mark each operating point at the rate that it gave, which can differ from its target."""
    for index, point in enumerate(headline.operating_points, start=1):
        if outcome := point.overall:
            rate, color = outcome.false_per_motion_hour or 0, f"C{index}"
            label = f"Operating point for a target of {point.target_per_motion_hour:g} per hour"
            axes.plot(rate, outcome.recall or 0, "o", color=color, label=label, clip_on=False)
            if outcome.recall_interval:
                axes.vlines(rate, *outcome.recall_interval, color=color)


def _format_unit_square(axes: Axes, title: str, x_label: str, y_label: str) -> None:
    axes.plot([0, 1], [0, 1], color="0.75", linestyle=":")
    axes.set(title=title, xlabel=x_label, ylabel=y_label, aspect="equal")


def _encode_data_url(figure: Figure) -> str:
    figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"
