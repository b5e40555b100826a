"""The options and the dataset loading that `train` and `evaluate` have in common."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from upstander_core.config.settings import Settings

if TYPE_CHECKING:
    from upstander_ml.training.examples import Dataset

_UNGROUPED_CLIPS_WARNING = (
    "Some clips have no group. If they show the same scene, the metrics and the calibration will be"
    " too optimistic: name each scene in a manifest's `group` column."
)

DataArgument = Annotated[
    list[Path], typer.Argument(help="Manifests, or directories with one subdirectory per label.")
]
CacheOption = Annotated[Path | None, typer.Option(help="A directory to cache features in.")]
DetectorsOption = Annotated[
    list[str] | None,
    typer.Option("--detector", help="NAME, or NAME:OPTION=VALUE,... Repeatable."),
]
SetsOption = Annotated[
    list[str] | None, typer.Option("--set", help="Use only this set. Repeatable.")
]
AdaptOption = Annotated[bool, typer.Option("--adapt", help="Start from the installed heads.")]


def load_dataset(
    settings: Settings,
    data_paths: list[Path],
    set_names: list[str] | None,
    cache_directory: Path | None,
) -> "Dataset":
    from upstander_ml.training.examples import Dataset
    from upstander_ml.training.manifest import read_labelled_clips

    clips = read_labelled_clips(data_paths, set_names or [])
    if any(clip.is_ungrouped for clip in clips):
        print(_UNGROUPED_CLIPS_WARNING, file=sys.stderr)
    return Dataset(clips, settings, cache_directory)
