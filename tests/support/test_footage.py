"""The report on skipped real-footage tests, checked in pytest subprocesses."""

import os
from pathlib import Path

import pytest

from tests.support.footage import DATA_DIRECTORY, FIGHT_CLIP

REPOSITORY_ROOT = Path(__file__).parents[2]
MARKED_MODULE = """
    from tests.support.footage import requires_footage

    pytestmark = requires_footage

    def test_module_marker(): pass
"""
MIXED_MODULE = """
    import pytest
    from tests.support.footage import requires_footage

    @requires_footage
    def test_function_marker(): pass

    @pytest.mark.parametrize("scene", ["drawn", pytest.param("real", marks=requires_footage)])
    def test_parameter_marker(scene): pass

    @requires_footage
    @pytest.mark.skipif(True, reason="Another reason.")
    def test_two_reasons(): pass

    @pytest.mark.skipif(True, reason="Another reason.")
    def test_unrelated_skip(): pass
"""


@pytest.fixture
def run_pytest(pytester, monkeypatch, tmp_path):
    """A function that runs the two modules with TEST_DATA set to `tmp_path`."""
    monkeypatch.setenv("TEST_DATA", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(REPOSITORY_ROOT), prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makeconftest('pytest_plugins = ["tests.support.footage"]')
    pytester.makepyfile(test_marked=MARKED_MODULE, test_mixed=MIXED_MODULE)
    return pytester.runpytest_subprocess


@pytest.mark.parametrize(
    "options",
    [[], ["-p", "xdist.plugin", "--numprocesses", "2", "--dist", "loadgroup"]],
    ids=["one_process", "xdist"],
)
def test_output_ends_with_skip_count_and_instructions(run_pytest, tmp_path, options):
    result = run_pytest("-ra", *options)
    totals_line, count_line, instructions_line = result.outlines[-3:]
    assert result.ret == 0
    assert "1 passed, 5 skipped" in totals_line
    assert count_line.startswith(f"4 real-footage tests were skipped: {tmp_path}")
    assert "set TEST_DATA" in instructions_line


def test_deselected_tests_are_not_counted(run_pytest):
    result = run_pytest("-k", "test_module_marker")
    assert result.outlines[-2].startswith("1 real-footage test was skipped")


def test_nothing_is_reported_when_footage_exists(run_pytest, tmp_path):
    clip = tmp_path / FIGHT_CLIP.relative_to(DATA_DIRECTORY)
    clip.parent.mkdir(parents=True)
    clip.touch()
    result = run_pytest()
    assert "4 passed, 2 skipped" in result.outlines[-1]
