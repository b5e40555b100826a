"""Upstander detects violence in video and audio.

`analyze` and `Analyzer` run the models locally. `Client` calls the HTTP API of a server.
"""

from upstander.client import ApiError, Client
from upstander.local import Analyzer, analyze
from upstander_core.config.settings import Settings
from upstander_core.schemas.analysis import Analysis
from upstander_core.schemas.errors import SetupError

__all__ = ["Analysis", "Analyzer", "ApiError", "Client", "Settings", "SetupError", "analyze"]
