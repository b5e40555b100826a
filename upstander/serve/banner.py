"""The message that `serve` prints when every service is ready."""

import shlex
from pathlib import Path

from upstander_core.config.settings import Settings
from upstander_core.security.api_key import load_api_key


def format_banner(settings: Settings, broker_description: str, sample_path: Path) -> str:
    api_key, url = load_api_key(settings), settings.local_url
    # In -F, curl parses commas and semicolons as syntax unless the path is in double quotes.
    needs_quotes = bool(set(",;") & set(str(sample_path)))
    form_field = f'file=@"{sample_path}"' if needs_quotes else f"file=@{sample_path}"
    header = f"Authorization: Bearer {api_key}"
    curl_command = ["curl", "-H", header, "-F", form_field, f"{url}/v1/analyses?wait=30"]
    return f"""
Upstander is ready.
  Address  {url}   (open it in a browser, and sign in with the key)
  API key  {api_key}
  Broker   {broker_description}
  Data     {settings.data_dir}

Try it on a synthetic sample, then on a clip of your own:
  {shlex.join(curl_command)}

Ctrl-C stops everything.
"""
