"""Checks and times the video detector on a GPU. benchmarks/README.md gives the method."""

import argparse
import time
from pathlib import Path

import torch

from benchmarks.gpu.agreement import check_agreement
from benchmarks.gpu.files import print_files_table
from benchmarks.gpu.network import print_network_table
from upstander_core.config.settings import load_settings
from upstander_core.media.discovery import find_recordings
from upstander_ml.encoders.xclip.checkpoint import CHECKPOINT
from upstander_ml.encoders.xclip.gpu import GpuRuntime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip_directory", type=Path)
    paths = find_recordings(parser.parse_args().clip_directory)
    settings = load_settings(device="cuda")
    checkpoint = CHECKPOINT.fetch_weights(settings.model_dir)
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    started = time.perf_counter()
    runtime = GpuRuntime(checkpoint)
    memory_gb = torch.cuda.memory_reserved() / 1e9
    print(f"Start-up: {time.perf_counter() - started:.1f} s, {memory_gb:.1f} GB of GPU memory")
    print_network_table(runtime)
    print_files_table(paths, settings)
    check_agreement(paths, settings)


if __name__ == "__main__":
    main()
