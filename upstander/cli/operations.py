"""The commands that run and maintain an installation: serve, migrate, doctor and download."""

import json
from pathlib import Path
from typing import Annotated

import typer

from upstander_core.config.settings import load_settings


def run_server(
    port: Annotated[int | None, typer.Option(help="The port to listen on. Default: 8000.")] = None,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on. Default: loopback.")
    ] = None,
) -> None:
    """Run the API and every service on this machine."""
    from upstander.serve.stack import run_stack

    run_stack(load_settings(host=host, port=port))


def run_migrations() -> None:
    """Create or upgrade the database tables, and upgrade old heads. `serve` also does this."""
    from upstander.migration import migrate_installation
    from upstander_core.db import schema
    from upstander_core.runtime.backend import Backend

    migrate_installation(Backend(load_settings()))
    print(f"The database is at version {schema.REVISION}.")


def run_doctor(
    port: Annotated[int | None, typer.Option(help="Check the `serve` on this port.")] = None,
    project: Annotated[str, typer.Option(help="The Compose project to check.")] = "upstander",
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Check this installation and report each fault. The exit status is 1 if there is one."""
    from upstander.doctor.checks import run_checks

    findings = list(run_checks(port, project))
    if as_json:
        print(json.dumps([finding.model_dump() for finding in findings]))
    else:
        check_width = max(len(finding.check) for finding in findings)
        for finding in findings:
            print(f"{finding.status:<8} {finding.check:<{check_width}}  {finding.detail}")
    raise typer.Exit(any(finding.status == "fault" for finding in findings))


def download_models(
    folder: Annotated[Path, typer.Argument(help="The output directory. Created if missing.")],
) -> None:
    """Copy the pretrained models into a directory, for UPSTANDER_MODEL_DIR at an offline site."""
    from upstander_ml.inference.models import list_checkpoints

    for checkpoint in list_checkpoints(load_settings()):
        print(checkpoint.copy_to(folder))
