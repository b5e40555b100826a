"""Checks the configured detectors and heads, without loading or downloading pretrained weights."""

from upstander.doctor.finding import Finding
from upstander_core.config.settings import Settings
from upstander_core.schemas.errors import SetupError


def check_models(settings: Settings) -> Finding:
    try:
        from upstander_ml.decision.verdict import VerdictBuilder
        from upstander_ml.encoders.device import should_use_gpu
        from upstander_ml.inference.detector import load_head
        from upstander_ml.inference.models import list_checkpoints, select_detectors
    except ModuleNotFoundError:
        return Finding(check="models", status="skipped", detail="This image contains no detector.")
    try:
        VerdictBuilder(settings)  # Validates the fusion rule.
        detectors = select_detectors(settings).values()
        for detector in detectors:
            load_head(detector, settings)
        device = "GPU" if should_use_gpu(settings) else "CPU"
        missing_repositories = " and ".join(
            checkpoint.repository
            for checkpoint in list_checkpoints(settings)
            if not checkpoint.is_available_locally(settings.model_dir)
        )
    except SetupError as error:
        return Finding.from_error("models", str(error))
    if missing_repositories:
        detail = f"The next start needs internet access to download {missing_repositories}."
        return Finding(check="models", status="warning", detail=detail)
    detector_names = " and ".join(detector.name for detector in detectors)
    return Finding(check="models", status="ok", detail=f"{detector_names}, on the {device}.")
