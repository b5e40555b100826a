"""A video head for synthetic clips, which no trained head would classify as violent."""

from upstander_ml.heads.xclip.head import Prompt, XClipHead
from upstander_ml.inference.xclip import XClipDetector


def write_always_violent_head(directory):
    """Write a head whose logit is always 3, and return the value for UPSTANDER_HEADS_DIR."""
    zero_weights = [0] * len(XClipDetector.trainer.feature_scales)
    prompts = [
        Prompt(text="", violent=violent, bias=0, weights=zero_weights) for violent in (True, False)
    ]
    head = XClipHead(detector=XClipDetector.name, bias=3, weights=zero_weights, prompts=prompts)
    heads_dir = directory / "heads"
    heads_dir.mkdir()
    (heads_dir / XClipDetector.shipped_head_path.name).write_bytes(head.to_bytes())
    return heads_dir
