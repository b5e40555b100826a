"""Formats the headline as text tables, for both the terminal and the HTML page."""

from collections.abc import Sequence
from dataclasses import dataclass

from upstander_ml.evaluation.headline import Headline, TargetPoint
from upstander_ml.evaluation.outcome import Outcome

NO_HEADLINE_NOTE = (
    "Recall at a fixed rate of false incidents is not reported. It needs clips with video, and a"
    " split that keeps each group of cameras in one fold."
)
_OPERATING_POINT_NOTE = (
    "Each outer fold's threshold is fitted on its inner folds alone, so the false incidents can"
    " exceed the target. Rates are per hour of non-violent motion, and are omitted for a set with"
    " too little. Parentheses give 95% intervals and upper bounds."
)
_ORACLE_NOTE = (
    "The threshold is selected on the same held-out clips that measure it, so it meets the target"
    " by construction. A new camera cannot expect this."
)


@dataclass(frozen=True, slots=True)
class TextTable:
    title: str
    header: list[str]
    # Empty if no target rate is resolved.
    rows: list[list[str]]
    notes: list[str]


def build_tables(detector: str, headline: Headline) -> list[TextTable]:
    """Return the table of the operating points, followed by that of the oracle."""
    return [
        _build_table(
            f"Headline: recall of {detector} at a fixed rate of false incidents, on"
            f" {headline.cameras} held-out camera{'' if headline.cameras == 1 else 's'}",
            headline.operating_points,
            _OPERATING_POINT_NOTE,
            "the inner folds of one outer fold",
        ),
        _build_table(
            f"Oracle: recall of {detector} on the curve of the pooled held-out scores",
            headline.oracle_points,
            _ORACLE_NOTE,
            "the held-out clips",
        ),
    ]


def _build_table(
    title: str, points: Sequence[TargetPoint], note: str, selection_data: str
) -> TextTable:
    notes = [
        f"Too little non-violent motion to resolve {point.target_per_motion_hour:g} per hour: it"
        f" needs {60 / point.target_per_motion_hour:.1f} minutes, and {selection_data} have"
        f" {60 * point.selection_hours:.1f}."
        for point in points
        if not point.overall
    ]
    resolved = [point for point in points if point.overall]
    if not resolved:
        return TextTable(title, [], [], notes)
    header, threshold_row = ["Set", "Fights", "Non-violent\nminutes"], ["Threshold", "", ""]
    for point in resolved:
        target = f"Target {point.target_per_motion_hour:g}/h:"
        header += [f"{target}\nrecall, %", f"{target}\nfalse incidents"]
        threshold_row += [_format_thresholds(point), ""]
    rows = [
        _format_row("All sets", [point.overall for point in points if point.overall]),
        *(
            _format_row(set_name, [point.sets[set_name] for point in resolved])
            for set_name in resolved[0].sets
        ),
        threshold_row,
    ]
    return TextTable(title, header, rows, [*notes, note])


def _format_row(name: str, outcomes: Sequence[Outcome]) -> list[str]:
    """Format one set's outcomes, of which there is one for each target rate."""
    cells = [name, str(outcomes[0].fights), f"{60 * outcomes[0].calm_motion_hours:.1f}"]
    for outcome in outcomes:
        cells += [_format_recall(outcome), _format_false_incidents(outcome)]
    return cells


def _format_recall(outcome: Outcome) -> str:
    if outcome.recall is None:
        return "-"
    bounds = outcome.recall_interval
    interval = f" ({100 * bounds[0]:.0f}-{100 * bounds[1]:.0f})" if bounds else ""
    return f"{100 * outcome.recall:.1f}{interval}"


def _format_false_incidents(outcome: Outcome) -> str:
    rate, upper_bound = outcome.false_per_motion_hour, outcome.false_per_motion_hour_upper_95
    if rate is None:
        return str(outcome.false_incidents)
    return f"{outcome.false_incidents} = {rate:.1f}/h ({upper_bound:.1f})"


def _format_thresholds(point: TargetPoint) -> str:
    values = point.thresholds.values()
    return "-".join(f"{value:.4f}" for value in sorted({min(values), max(values)}))
