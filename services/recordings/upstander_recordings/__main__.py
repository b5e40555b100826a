"""The entry point of the recordings service."""

from upstander_core.runtime.process import run_worker
from upstander_recordings.service import start_recordings_service

run_worker("recordings", start_recordings_service)
