"""Defines the settings and their validation. `sources.py` defines where they are read from."""

import json
import math
import socket
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, get_args
from zoneinfo import ZoneInfo

import platformdirs
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
)

from upstander_core.schemas.camera import CameraDefinition
from upstander_core.schemas.channels import Channel, validate_channels
from upstander_core.schemas.errors import SetupError
from upstander_core.schemas.fields import ForbidExtraModel, check_unique_names
from upstander_core.schemas.limits import Limits
from upstander_core.schemas.messages import QueueName

ENV_PREFIX = "UPSTANDER_"
CONFIG_FILE_VARIABLE = f"{ENV_PREFIX}CONFIG"


def _split_commas(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _validate_api_key(key: SecretStr) -> SecretStr:
    """Require a key that can be sent in an HTTP header."""
    text = key.get_secret_value()
    if not text or not all("!" <= character <= "~" for character in text):
        raise ValueError(
            "the key must consist of ASCII letters, digits and punctuation, without spaces"
        )
    return key


def _parse_json(value: object) -> object:
    return json.loads(value) if isinstance(value, str) else value


def _validate_unique_names(cameras: tuple[CameraDefinition, ...]) -> tuple[CameraDefinition, ...]:
    check_unique_names((camera.name for camera in cameras), "cameras")
    return cameras


_AcceptJson = BeforeValidator(_parse_json)
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Settings(ForbidExtraModel):
    """The settings of an installation. docs/settings.md describes each field."""

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    api_key: Annotated[SecretStr, AfterValidator(_validate_api_key)] | None = None
    webhook_allow: Annotated[tuple[IPvAnyNetwork, ...], BeforeValidator(_split_commas)] = ()

    data_dir: AbsolutePath = Field(default_factory=lambda: platformdirs.user_data_path("upstander"))
    broker_url: SecretStr | None = None
    database_url: SecretStr | None = None
    blob_url: str | None = None
    retention_hours: float = Field(72, ge=0)
    analysis_retention_days: float | None = Field(None, gt=0)
    sweep_interval_s: float = Field(1, gt=0)
    drain_s: float = Field(20, ge=0)
    log_format: Literal["text", "json"] = "text"
    probe_port: int | None = Field(None, ge=1, le=65535)

    cameras: Annotated[
        tuple[CameraDefinition, ...], _AcceptJson, AfterValidator(_validate_unique_names)
    ] = ()
    channels: Annotated[tuple[Channel, ...], _AcceptJson, AfterValidator(validate_channels)] = ()
    public_url: str | None = Field(None, pattern=r"^https?://[^/?#@\s]+/?$")
    timezone: ZoneInfo | None = None
    cooldown_s: float = Field(20, ge=4, le=600)
    grace_s: float = Field(60, ge=6)

    video_detector: str = "xclip"
    audio_detector: str = "whisper"
    fusion_rule: str = "bounded"
    fusion_r: float = Field(0.7, gt=0, le=20)
    calm_sound_means_play: bool = False
    device: Literal["auto", "cpu", "cuda"] = "auto"
    model_dir: AbsolutePath | None = None
    heads_dir: AbsolutePath | None = None
    cache_dir: AbsolutePath = Field(
        default_factory=lambda: platformdirs.user_cache_path("upstander")
    )

    max_size_bytes: int = Field(4 * 1024**3, gt=0)
    max_duration_s: float = Field(4 * 3600, gt=0)
    max_pixels: int = Field(8192 * 4608, gt=0, lt=2**30)
    decode_timeout_s: float = Field(120, gt=0)
    max_queued: int = Field(1000, gt=0)
    min_free_bytes: int = Field(256 * 1024**2, ge=0)

    @property
    def address_family(self) -> socket.AddressFamily:
        return socket.AF_INET6 if ":" in self.host else socket.AF_INET

    @property
    def local_url(self) -> str:
        """The URL at which a process on this machine reaches the gateway."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)  # noqa: S104
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    @property
    def console_url(self) -> str:
        return (self.public_url or self.local_url).rstrip("/")

    def to_local_time(self, timestamp: float) -> datetime:
        return datetime.fromtimestamp(timestamp, UTC).astimezone(self.timezone)

    @property
    def analysis_retention_s(self) -> float:
        return (self.analysis_retention_days or math.inf) * 86400

    @property
    def limits(self) -> Limits:
        return Limits(self.max_size_bytes, self.max_duration_s, self.max_pixels)

    @property
    def audio_enabled(self) -> bool:
        return self.audio_detector != "off"

    @property
    def services(self) -> list[QueueName]:
        """The services that are required to analyse an upload."""
        return [name for name in get_args(QueueName) if name != "audio" or self.audio_enabled]


def load_settings(**overrides: object) -> Settings:
    """Load the settings from `overrides`, the environment and the TOML file, in that precedence.

    An empty variable or an override of None counts as unset. Raise `SetupError` if a setting is
    unknown or invalid.
    """
    # Importing pydantic-settings would slow `import upstander` by about a tenth.
    from upstander_core.config.sources import MergedSettings

    values: dict[str, Any] = {name: value for name, value in overrides.items() if value is not None}
    try:
        merged = MergedSettings(**values)
    except ValidationError as error:
        # The ValidationError is not chained, because it quotes values, which may be passwords.
        raise SetupError(f"Invalid settings. {_format_validation_error(error)}") from None
    return Settings.model_construct(merged.model_fields_set, **dict(merged))


def _format_validation_error(error: ValidationError) -> str:
    """Name each invalid setting and its environment variable, without the value."""
    messages = []
    for detail in error.errors():
        location = ".".join(map(str, detail["loc"]))
        variable = f"{ENV_PREFIX}{str(detail['loc'][0]).upper()}"
        reason = "no such setting" if detail["type"] == "extra_forbidden" else detail["msg"]
        messages.append(f"{location} ({variable}): {reason}")
    return "; ".join(messages)
