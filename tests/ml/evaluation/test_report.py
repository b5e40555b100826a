import json

import pytest

from upstander_ml.evaluation.cross_validation import Run
from upstander_ml.evaluation.page import render_page
from upstander_ml.evaluation.report import build_report


@pytest.fixture
def report(analyze_clips):
    """The first run classifies both clips correctly, and the second misses the fight."""
    runs = [
        Run(detector, "off", "bounded", "folds", analyze_clips((True, [score]), (False, [0.1])))
        for detector, score in (("xclip", 0.9), ("dt-svm", 0.2))
    ]
    return build_report(runs, cooldown_s=20)


def test_json_summary_repeats_first_run(report):
    document = json.loads(report.model_dump_json())
    first_run, second_run = document["runs"]
    assert list(document) == ["headline", "sets", "incidents", "runs"]
    for field in ("sets", "incidents"):
        assert document[field] == first_run[field] != second_run[field]


def test_page_shows_plots_and_misclassified_clips(report):
    page = render_page(report).decode()
    # One image of the curves, and one confusion matrix per run.
    assert page.count("data:image/svg+xml") == 3
    assert page.count("Missed fight") == page.count('href="file:///0.mp4"') == 1
    assert "1.mp4" not in page
