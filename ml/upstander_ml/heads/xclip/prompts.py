"""Text prompts that describe violent and non-violent scenes.

Their embeddings initialise the head, which helps it to generalise to new locations.
`python -m upstander_ml.heads.xclip.prompts` regenerates prompts.npy, and requires transformers.
"""

from pathlib import Path

import numpy as np

from upstander_core.media.arrays import FloatArray
from upstander_ml.encoders.xclip.checkpoint import CHECKPOINT

EMBEDDINGS_PATH = Path(__file__).with_name("prompts.npy")
VIOLENT_TEXTS = (
    *("punching person (boxing)", "wrestling", "slapping", "side kick", "drop kicking"),
    *("headbutting", "people fighting", "a street fight", "a violent brawl", "a riot"),
    *("a person punching another person", "a person kicking another person"),
    *("a person pushing another person", "a person attacking another person"),
    *("a person being beaten up", "a fight on a security camera"),
)
NONVIOLENT_TEXTS = (
    *("hugging", "shaking hands", "a person pointing", "people standing and talking"),
    *("people walking", "people walking on a security camera", "running", "waiting in line"),
    *("a person falling over", "a person sitting down", "a person lying on a bed"),
    *("dancing", "celebrating", "applauding", "a crowd cheering", "children playing"),
    *("playing basketball", "playing soccer", "playing ice hockey", "playing tennis"),
    *("exercising", "gymnastics tumbling", "skateboarding", "riding a bike"),
    *("cleaning floor", "sweeping floor", "opening a door", "carrying boxes"),
    *("people shopping", "an empty street with cars"),
)
TEXTS = (*VIOLENT_TEXTS, *NONVIOLENT_TEXTS)


def embed_prompts() -> FloatArray:
    """Return the unit-length embedding of each of `TEXTS`, with shape (prompts, 512)."""
    from transformers import AutoTokenizer, XCLIPModel

    model = XCLIPModel.from_pretrained(CHECKPOINT.repository, revision=CHECKPOINT.revision)
    tokenizer = AutoTokenizer.from_pretrained(CHECKPOINT.repository, revision=CHECKPOINT.revision)
    outputs = model.text_model(**tokenizer(list(TEXTS), padding=True, return_tensors="pt"))
    embeddings = model.text_projection(outputs.pooler_output).detach().numpy()
    return np.asarray(embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True))


if __name__ == "__main__":
    np.save(EMBEDDINGS_PATH, embed_prompts())
