"""`upstander evaluate`: cross-validate detectors and fusion rules, and report the metrics."""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from upstander.cli.dataset import (
    AdaptOption,
    CacheOption,
    DataArgument,
    DetectorsOption,
    SetsOption,
    load_dataset,
)
from upstander_core.config.settings import load_settings
from upstander_core.schemas.errors import SetupError
from upstander_core.storage.atomic_write import write_atomically

if TYPE_CHECKING:
    from upstander_ml.evaluation.headline import Headline
    from upstander_ml.evaluation.report import Report

_DEFAULT_REPORT_PATH = Path("evaluation.html")


def evaluate_detectors(
    data: DataArgument,
    detectors: DetectorsOption = None,
    rules: Annotated[
        list[str] | None, typer.Option("--rule", help="A fusion rule. Repeatable.")
    ] = None,
    splits: Annotated[
        list[str] | None,
        typer.Option("--split", help="folds (the default), random or sets. Repeatable."),
    ] = None,
    target_rates: Annotated[
        list[float] | None,
        typer.Option(
            "--false-per-hour",
            help="Report recall at this many false incidents per hour of motion. Repeatable."
            " Default: 1, 3 and 10.",
        ),
    ] = None,
    adapt: AdaptOption = False,
    sets: SetsOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the metrics as JSON.")] = False,
    report_path: Annotated[
        Path | None,
        typer.Option(
            "--report", help="The HTML report. Default: evaluation.html, or none with --json."
        ),
    ] = None,
    cache: CacheOption = None,
) -> None:
    """Compare detectors and rules, scoring each clip with heads that were not trained on it."""
    from upstander_core.config.choices import select_choice
    from upstander_ml.decision.rules import build_rule_table
    from upstander_ml.decision.verdict import VerdictBuilder
    from upstander_ml.evaluation.cross_validation import compare_candidates
    from upstander_ml.evaluation.headline import DEFAULT_TARGET_RATES
    from upstander_ml.evaluation.report import build_report
    from upstander_ml.evaluation.splits import SPLITS
    from upstander_ml.training.candidates import add_default_candidates, parse_candidate

    requested = [parse_candidate(text, adapt) for text in dict.fromkeys(detectors or [])]
    # An audio detector in --detector overrides UPSTANDER_AUDIO_DETECTOR, even if that is "off".
    audio_names = (c.label.partition(":")[0] for c in requested if c.medium == "audio")
    settings = load_settings(audio_detector=next(audio_names, None))
    candidates = add_default_candidates(requested, settings, adapt)
    for rule in rules or []:
        select_choice(build_rule_table(settings.fusion_r), rule, "--rule")
    split_names = list(dict.fromkeys(splits or ["folds"]))
    for split_name in split_names:
        select_choice(SPLITS, split_name, "--split")
    for rate in target_rates or []:
        if not 0 < rate < math.inf:
            raise SetupError(f"--false-per-hour must be a positive number, got {rate:g}.")
    verdict_builders = {
        rule: VerdictBuilder(settings.model_copy(update={"fusion_rule": rule}))
        for rule in rules or [settings.fusion_rule]
    }

    dataset = load_dataset(settings, data, sets, cache)
    runs = list(compare_candidates(dataset, candidates, verdict_builders, split_names))
    report = build_report(
        runs, settings.cooldown_s, sorted(set(target_rates or DEFAULT_TARGET_RATES))
    )
    if as_json:
        print(report.model_dump_json())
    else:
        _print_report(report)
    if report_path or not as_json:
        _write_html_report(report, report_path or _DEFAULT_REPORT_PATH)


def _write_html_report(report: "Report", path: Path) -> None:
    from upstander_ml.evaluation.page import render_page

    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(render_page(report))
    print(f"The plots and the worst misclassifications are in {path}", file=sys.stderr)


def _print_report(report: "Report") -> None:
    from upstander_ml.evaluation import tables

    for comparison in tables.build_comparisons(report):
        print(f"{comparison.title}. {comparison.shared}\n")
        _print_headlines(comparison.headlines)
        rows = [
            row for set_name in comparison.sets for row in comparison.format_metric_rows(set_name)
        ]
        _print_table(tables.CLIPS_TITLE, tables.HEADER, rows)
        if incident_rows := comparison.format_incident_rows():
            _print_table(tables.INCIDENTS_TITLE, tables.INCIDENTS_HEADER, incident_rows)
    print(tables.LEGEND)


def _print_headlines(headlines: Mapping[str, "Headline"]) -> None:
    from upstander_ml.evaluation import headline_tables

    if not headlines:
        print(headline_tables.NO_HEADLINE_NOTE, end="\n\n")
    for detector, headline in headlines.items():
        for table in headline_tables.build_tables(detector, headline):
            if table.rows:
                _print_table(table.title, table.header, table.rows)
            else:
                print(table.title)
            print(*table.notes, sep="\n", end="\n\n")


def _print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False, width=170).print(title, table)
