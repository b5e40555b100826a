"""Builds an environment that gives a child Python process this process's import path."""

import os
import sys


def build_child_environment() -> dict[str, str]:
    return os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
