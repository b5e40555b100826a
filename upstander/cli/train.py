"""`upstander train`: fit heads on labelled clips and write them to a directory."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from upstander.cli.dataset import (
    AdaptOption,
    CacheOption,
    DataArgument,
    DetectorsOption,
    SetsOption,
    load_dataset,
)
from upstander_core.config.settings import load_settings
from upstander_core.schemas.errors import SetupError
from upstander_core.storage.atomic_write import write_atomically

if TYPE_CHECKING:
    from upstander_ml.heads.head import Head
    from upstander_ml.training.candidates import Candidate

_LOW_RELIABILITY_THRESHOLD = 0.2


def train_heads(
    data: DataArgument,
    output_directory: Annotated[
        Path, typer.Option("--out", help="The output directory for the heads.")
    ] = Path("heads"),
    detectors: DetectorsOption = None,
    adapt: AdaptOption = False,
    sets: SetsOption = None,
    cache: CacheOption = None,
) -> None:
    """Fit the heads, their calibration and their reliability."""
    from upstander_ml.training.candidates import add_default_candidates, parse_candidate
    from upstander_ml.training.fitting import Fitter, InsufficientDataError

    settings = load_settings()
    requested = [parse_candidate(text, adapt) for text in detectors or []]
    candidates = requested or add_default_candidates([], settings, adapt)
    if len({candidate.detector for candidate in requested}) < len(requested):
        raise SetupError(f"--detector must name each detector only once, got {detectors}.")
    fitters = [Fitter(candidate, settings) for candidate in candidates]
    output_directory.mkdir(parents=True, exist_ok=True)
    dataset = load_dataset(settings, data, sets, cache)
    primary_medium = "video" if any(plan.video for plan in dataset.plans.values()) else "audio"
    for candidate, fitter in zip(candidates, fitters, strict=True):
        examples = dataset.get_examples(candidate.medium, candidate.detector, candidate.is_trained)
        try:
            head = fitter.fit_head(examples)
        except InsufficientDataError:
            # Only a default detector for the secondary medium is optional.
            if requested or candidate.medium == primary_medium or len(candidates) == 1:
                raise
            print(f"{candidate.medium}: not enough training data, so no head was written")
        else:
            _write_head(head, candidate, output_directory)
    variables = [f"UPSTANDER_HEADS_DIR={shlex.quote(str(output_directory.absolute()))}"]
    variables += {
        candidate.medium: candidate.environment_assignment for candidate in requested
    }.values()
    print(f"Use them with {' '.join(variables)}")


def _write_head(head: "Head", candidate: "Candidate", output_directory: Path) -> None:
    path = output_directory / candidate.detector.shipped_head_path.name
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(head.to_bytes())
    clip_count = sum(head.trained_on.values())
    print(
        f"{candidate.medium}: {path}, from {clip_count} clips, reliability {head.reliability:.2f}"
    )
    if head.reliability < _LOW_RELIABILITY_THRESHOLD:
        print("On held-out groups, this head performed little better than chance.")
