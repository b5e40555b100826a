"""The `upstander` command.

Each subcommand imports its heavy dependencies when it runs. This keeps `--help` fast, and lets
`migrate` and `doctor` run in the gateway image, which has no model or media libraries.
"""

import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from upstander.cli.analyze import analyze_recordings
from upstander.cli.evaluate import evaluate_detectors
from upstander.cli.export import export_decisions
from upstander.cli.operations import download_models, run_doctor, run_migrations, run_server
from upstander.cli.train import train_heads
from upstander_core.config.settings import CONFIG_FILE_VARIABLE
from upstander_core.schemas.errors import SetupError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command("serve")(run_server)
app.command("analyze")(analyze_recordings)
app.command("train")(train_heads)
app.command("evaluate")(evaluate_detectors)
app.command("export")(export_decisions)
app.command("download")(download_models)
app.command("migrate")(run_migrations)
app.command("doctor")(run_doctor)


def _print_version(requested: bool) -> None:
    if requested:
        print(version("upstander"))
        raise typer.Exit


@app.callback()
def apply_global_options(
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    _: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Detect violence in video and audio."""
    if config:
        # An environment variable, so that the service processes of `serve` inherit the path.
        os.environ[CONFIG_FILE_VARIABLE] = str(config.absolute())


def main() -> None:
    try:
        app(prog_name="upstander")
    except (SetupError, PermissionError, FileExistsError, NotADirectoryError) as error:
        print(f"upstander: {error}", file=sys.stderr)
        sys.exit(2)
