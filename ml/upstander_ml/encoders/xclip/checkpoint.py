"""The pinned X-CLIP checkpoint."""

from upstander_ml.encoders.checkpoint import Checkpoint

CHECKPOINT = Checkpoint(
    "microsoft/xclip-base-patch32",
    revision="a2e27a78a2b5d802e894b8a1ef14f3a8ce490963",
    sha256="abf286e8cdd0612761c3e42d3a55eca998382dfa67a04a0f3fdcdfa4f150cdbb",
)
