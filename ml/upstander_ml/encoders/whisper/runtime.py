"""Runs Whisper's front end and encoder on torch, on the CPU."""

from collections.abc import Sequence
from pathlib import Path

import torch

from upstander_core.media.arrays import FloatArray
from upstander_ml.encoders.torch_threads import limit_to_one_thread
from upstander_ml.encoders.whisper.encoder import LogMels, load_encoder


class WhisperRuntime:
    def __init__(self, checkpoint: Path) -> None:
        self._front_end = LogMels()
        self._encoder = load_encoder(checkpoint)

    @torch.inference_mode()
    def embed_batch(self, batch: Sequence[FloatArray]) -> FloatArray:
        with limit_to_one_thread():
            # Windows are not batched: their lengths differ, and padding would change the result.
            waveforms = (torch.from_numpy(samples)[None] for samples in batch)
            return (
                torch.cat([self._encoder(self._front_end(waveform)) for waveform in waveforms])
                .flatten(1)
                .numpy()
            )
