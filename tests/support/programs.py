"""Finds the external programs that some tests need."""

import os
import shutil

import pytest


def require_program(name):
    """Return the path of the program `name`.

    If it is not on PATH, skip the test, or fail it when TEST_ALL_PROGRAMS is set, as in CI.
    """
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("TEST_ALL_PROGRAMS") else pytest.skip)(f"No {name} on PATH.")
    return path
