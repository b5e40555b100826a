"""Imports OpenVINO with its telemetry disabled."""

import sys

# OpenVINO sends a telemetry event on import, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino as ov  # noqa: E402

__all__ = ["ov"]
