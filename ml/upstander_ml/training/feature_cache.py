"""Stores the extracted features of clips on disk, one safetensors file per clip and detector.

The arrays are the file's tensors. Its metadata contains the cache key, the rest of the
`ClipFeatures` as JSON, and a checksum. An entry contains only data, so loading it cannot run code.
"""

import hashlib
import json
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from pydantic import ConfigDict, TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from upstander_core.config.settings import Settings
from upstander_core.media.arrays import FloatArray
from upstander_core.storage.atomic_write import write_atomically
from upstander_ml.inference.models import Detectors
from upstander_ml.inference.pipeline import ClipFeatures

# Increment this when the file layout changes, or when plans or features change while the
# detectors keep their names.
FORMAT_VERSION = 2

# TypeAdapter rejects a configuration for a bare dataclass, so the dataclass is wrapped in a tuple.
_FEATURES_ADAPTER = TypeAdapter(
    tuple[ClipFeatures], config=ConfigDict(arbitrary_types_allowed=True, extra="forbid")
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class CacheEntry:
    """The cached features of one clip. `key` is JSON that lists everything that determines them."""

    path: Path
    key: str

    def load_features(self) -> ClipFeatures | None:
        """Return the features, or None if the file is absent, damaged or for another key."""
        try:
            return self._read_file() if self.path.exists() else None
        except (OSError, SafetensorError, ValueError, TypeError, KeyError) as error:
            logger.warning("Ignoring the invalid cache entry %s: %s", self.path, error)
            return None

    def store_features(self, features: ClipFeatures) -> None:
        structure, tensors = _serialize_features(features)
        checksum = _compute_checksum(structure, tensors)
        content = save(tensors, {"key": self.key, "structure": structure, "checksum": checksum})
        with write_atomically(self.path) as temporary_path:
            temporary_path.write_bytes(content)

    def _read_file(self) -> ClipFeatures:
        with safe_open(self.path, framework="numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("key") != self.key:
                raise ValueError("its key is for another clip, detector or format version")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if metadata["checksum"] != _compute_checksum(metadata["structure"], tensors):
            raise ValueError("its checksum does not match its content")
        return _deserialize_features(metadata["structure"], tensors)


class FeatureCache:
    """The cache entries of one extraction. With no `detectors`, they contain only plans."""

    def __init__(
        self, directory: Path, detectors: Detectors, augmented: bool, settings: Settings
    ) -> None:
        self._directory = directory / describe_extraction(detectors, augmented)
        self._key_fields = {
            "format_version": FORMAT_VERSION,
            "detectors": {
                medium: {
                    "name": detector.name,
                    "checkpoint": asdict(detector.checkpoint) if detector.checkpoint else None,
                    "precision": detector.get_precision(settings),
                }
                for medium, detector in detectors.items()
            },
            "augmented": augmented,
            # The limits determine whether a clip is rejected, and can change its planned duration.
            "limits": asdict(settings.limits),
            # Decoding, resizing and optical flow can change between versions of these libraries.
            "libraries": {"av": av.__version__, "opencv": cv2.__version__},
        }

    def get_entry(self, clip_sha256: str) -> CacheEntry:
        """Return the entry of the clip with this content hash. Its file may not exist yet."""
        key = json.dumps(self._key_fields | {"clip_sha256": clip_sha256}, sort_keys=True)
        file_name = f"{hashlib.sha256(key.encode()).hexdigest()}.safetensors"
        return CacheEntry(self._directory / file_name, key)


def describe_extraction(detectors: Detectors, augmented: bool) -> str:
    """Return a short name such as "plans", "xclip-2" or "xclip-2-augmented"."""
    name = "+".join(detector.name for detector in detectors.values()) or "plans"
    return f"{name}-augmented" if augmented else name


def _serialize_features(features: ClipFeatures) -> tuple[str, dict[str, FloatArray]]:
    """Split `features` into tensors, and JSON in which {"tensor": NAME} replaces each array."""
    tensors: dict[str, FloatArray] = {}

    def encode_value(value: object) -> object:
        if isinstance(value, np.ndarray):
            name = str(len(tensors))
            tensors[name] = np.require(value, requirements="C")
            return {"tensor": name}
        if isinstance(value, np.generic):
            return value.item()
        if is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in fields(value)}
        raise TypeError(f"features must contain only dataclasses and arrays, got {type(value)}")

    return json.dumps(features, default=encode_value), tensors


def _deserialize_features(structure: str, tensors: Mapping[str, FloatArray]) -> ClipFeatures:
    def decode_object(value: dict[str, Any]) -> object:
        return tensors[value["tensor"]] if "tensor" in value else value

    return _FEATURES_ADAPTER.validate_python([json.loads(structure, object_hook=decode_object)])[0]


def _compute_checksum(structure: str, tensors: Mapping[str, FloatArray]) -> str:
    """Hash an entry's content, because safetensors does not detect corrupted tensor data."""
    digest = hashlib.sha256(structure.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()
