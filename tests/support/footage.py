"""Pytest plugin for tests on real footage, which cannot be shipped with the repository.

When the footage is absent, tests marked `requires_footage` are skipped, and the last lines of the
output give their count and say how to supply the footage.
"""

import os
from pathlib import Path

import pytest

_DEFAULT_DATA_DIRECTORY = Path(__file__).parents[3] / "shared" / "data"
DATA_DIRECTORY = Path(os.environ.get("TEST_DATA") or _DEFAULT_DATA_DIRECTORY)
FIGHT_DIRECTORY = DATA_DIRECTORY / "video" / "surveillance-fight"
FIGHT_CLIP = FIGHT_DIRECTORY / "violent" / "fi028.mp4"
CLEAR_FIGHT_CLIP = FIGHT_DIRECTORY / "violent" / "fi103.mp4"
NONVIOLENT_CLIP = FIGHT_DIRECTORY / "nonviolent" / "nofi028.mp4"
HAS_FOOTAGE = FIGHT_CLIP.exists()

_SKIP_REASON = f"No real footage in {DATA_DIRECTORY}."
requires_footage = pytest.mark.skipif(not HAS_FOOTAGE, reason=_SKIP_REASON)


def pytest_collection_modifyitems(items):
    # A report holds only the first reason to skip, so the requirement is recorded separately.
    # xdist sends `user_properties` to the controlling process with each report.
    for item in items:
        if requires_footage.mark in item.iter_markers("skipif"):
            item.user_properties.append(("requires_footage", True))


def pytest_unconfigure(config):
    """Report the skipped tests. Unlike the terminal summary, this hook runs after the totals."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if HAS_FOOTAGE or reporter is None:
        return
    skipped_count = sum(
        ("requires_footage", True) in getattr(report, "user_properties", ())
        for report in reporter.stats.get("skipped", ())
    )
    if skipped_count:
        subject = "test was" if skipped_count == 1 else "tests were"
        reporter.write_line(
            f"{skipped_count} real-footage {subject} skipped: {FIGHT_CLIP} does not exist.\n"
            "To supply the footage, set TEST_DATA to a directory that holds "
            "video/surveillance-fight/{violent,nonviolent}/ and formats/.",
            yellow=True,
        )
