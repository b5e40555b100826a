"""Runs the `upstander` command in a subprocess."""

import os
import subprocess
import sys


def run_cli(*arguments, **environment):
    command = [sys.executable, "-m", "upstander", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def format_settings_as_environment(settings):
    """Convert a mapping of setting names and values to UPSTANDER_* environment variables."""
    return {f"UPSTANDER_{name.upper()}": str(value) for name, value in settings.items()}
