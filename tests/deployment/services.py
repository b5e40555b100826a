"""The services that every deployment must run. Each has its own image."""

from typing import get_args

from upstander_core.schemas.messages import ServiceName

SERVICES = ("gateway", *get_args(ServiceName))
DETECTOR_SERVICES = {"video", "audio"}
