"""Locates pretrained weights, on the model hub at a pinned revision or in a local directory."""

import shutil
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from upstander_core.schemas.errors import SetupError
from upstander_core.storage.digest import compute_sha256

_WEIGHTS_FILE = "model.safetensors"


@dataclass(frozen=True, slots=True)
class Checkpoint:
    repository: str
    revision: str
    sha256: str

    def get_local_path(self, directory: Path) -> Path:
        return directory / self.repository.partition("/")[2] / _WEIGHTS_FILE

    def fetch_weights(self, model_dir: Path | None) -> Path:
        """Return the path of the weights. With `model_dir`, nothing is downloaded."""
        return (
            self._verify_weights(self.get_local_path(model_dir))
            if model_dir
            else self._download_weights()
        )

    def is_available_locally(self, model_dir: Path | None) -> bool:
        """Return whether `fetch_weights` would succeed without a download."""
        from huggingface_hub import try_to_load_from_cache  # slow to import

        if model_dir:
            return self.fetch_weights(model_dir).exists()
        return isinstance(
            try_to_load_from_cache(self.repository, _WEIGHTS_FILE, revision=self.revision), str
        )

    def copy_to(self, directory: Path) -> Path:
        source, destination = self._download_weights(), self.get_local_path(directory)
        destination.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(source, destination)

    def _download_weights(self) -> Path:
        from huggingface_hub import constants, hf_hub_download  # slow to import

        constants.HF_HUB_DISABLE_TELEMETRY = True
        # The hub's default progress bar prints nothing unless stderr is a terminal.
        bar: Any = partial(tqdm, mininterval=0.2 if sys.stderr.isatty() else 5)
        try:
            return Path(
                hf_hub_download(
                    self.repository, _WEIGHTS_FILE, revision=self.revision, tqdm_class=bar
                )
            )
        except Exception as error:
            raise SetupError(
                f"{self.repository} could not be downloaded from huggingface.co ({error}). Without"
                " internet, run `upstander download DIR` elsewhere and set UPSTANDER_MODEL_DIR."
            ) from error

    def _verify_weights(self, path: Path) -> Path:
        advice = "Fill UPSTANDER_MODEL_DIR with `upstander download DIR`."
        try:
            actual_sha256 = compute_sha256(path)
        except OSError as error:
            raise SetupError(f"{path} cannot be read: {error.strerror}. {advice}") from error
        if actual_sha256 != self.sha256:
            raise SetupError(f"{path} is not {self.repository} at {self.revision[:8]}. {advice}")
        return path
