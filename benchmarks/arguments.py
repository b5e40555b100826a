"""Command-line arguments that several benchmarks share."""

import argparse
from pathlib import Path


def create_parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        description=description, epilog="benchmarks/README.md describes the method."
    )


def add_clips_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clips_directory", type=Path, help="searched recursively for video clips")


def add_store_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "store",
        nargs="?",
        choices=("postgresql", "sqlite"),
        default="postgresql",
        help="PostgreSQL with S3 (the default), or SQLite with files",
    )
