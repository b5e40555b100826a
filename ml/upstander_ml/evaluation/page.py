"""Renders the report as one HTML file that contains no footage and loads no external resource."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from upstander_ml.decision.masses import VIOLENCE_THRESHOLD
from upstander_ml.evaluation import headline_tables, plots, tables
from upstander_ml.evaluation.report import Report, Scores

_MAX_ERRORS_PER_KIND = 5


@dataclass(frozen=True, slots=True)
class MisclassifiedClip:
    path: Path
    group: str
    kind: str
    # The fused, video and audio probabilities, formatted for display.
    probabilities: list[str]


def render_page(report: Report) -> bytes:
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    page = environment.get_template("page.html").render(
        comparisons=list(tables.build_comparisons(report)),
        headline_tables=headline_tables,
        clips_title=tables.CLIPS_TITLE,
        header=tables.HEADER,
        incidents_header=tables.INCIDENTS_HEADER,
        incidents_title=tables.INCIDENTS_TITLE,
        legend=tables.LEGEND,
        plots=plots,
        find_worst_errors=find_worst_errors,
    )
    # A file name is not necessarily valid UTF-8.
    return page.encode(errors="replace")


def find_worst_errors(scores: Scores) -> list[MisclassifiedClip]:
    """Return the most confident false negatives, followed by the most confident false positives."""
    is_error = (scores.fused >= VIOLENCE_THRESHOLD) != scores.labels
    order = np.argsort(-np.abs(scores.fused - scores.labels), kind="stable")
    errors = []
    for kind, label in (("Missed fight", True), ("False alarm", False)):
        is_selected = is_error & (scores.labels == label)
        for index in order[is_selected[order]][:_MAX_ERRORS_PER_KIND]:
            clip = scores.clips[index]
            values = (column[index] for column in (scores.fused, scores.video, scores.audio))
            probabilities = ["-" if np.isnan(value) else f"{value:.2f}" for value in values]
            group = "" if clip.is_ungrouped else clip.group
            errors.append(MisclassifiedClip(clip.path, group, kind, probabilities))
    return errors
