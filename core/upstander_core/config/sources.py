"""Merges overrides, `UPSTANDER_*` environment variables and the TOML file into `Settings`."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from upstander_core.config.settings import CONFIG_FILE_VARIABLE, ENV_PREFIX, Settings
from upstander_core.schemas.errors import SetupError


class MergedSettings(Settings, BaseSettings):
    """A subclass that reads the environment, so that constructing `Settings` does not."""

    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX,
        env_ignore_empty=True,
        case_sensitive=True,
        # The fields' validators parse JSON, so that a syntax error is reported like any other.
        enable_decoding=False,
        validate_default=False,
    )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Return the sources in descending order of precedence."""
        return (
            init_settings,
            _StrictEnvSource(settings_cls, case_sensitive=False),
            InitSettingsSource(settings_cls, _read_config_file()),
        )


class _StrictEnvSource(EnvSettingsSource):
    """Also returns unknown `UPSTANDER_*` variables, so that validation rejects a misspelt name."""

    def __call__(self) -> dict[str, Any]:
        values = super().__call__()
        for name, value in os.environ.items():
            if name.startswith(ENV_PREFIX) and name != CONFIG_FILE_VARIABLE and value:
                values.setdefault(name.removeprefix(ENV_PREFIX).lower(), value)
        return values


def _read_config_file() -> dict[str, Any]:
    # TomlConfigSettingsSource would ignore a missing file and reject a byte order mark.
    path = os.environ.get(CONFIG_FILE_VARIABLE)
    if not path:
        return {}
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SetupError(
            f"The settings file {path} ({CONFIG_FILE_VARIABLE}) is not readable UTF-8 TOML: {error}"
        ) from error
