"""Times the path from files to verdicts against the baseline, on the same cores and GPU."""

import time
from pathlib import Path

from joblib import cpu_count
from torch.utils.data import DataLoader

from benchmarks.gpu.baseline import TransformersEncoder, decode_windows
from upstander import Analyzer, Settings

_PASS_COUNT = 3
_BASELINE_BATCH_CLIPS = 16


def print_files_table(paths: list[Path], settings: Settings) -> None:
    """Both sides process the clips once as a warm-up, and are then timed on three passes."""
    seconds = {
        "Baseline": _time_baseline(paths),
        "`analyze`, video only": _time_analyzer(
            paths, settings.model_copy(update={"audio_detector": "off"})
        ),
        "`analyze`, video and audio": _time_analyzer(paths, settings),
    }
    print(f"| From files, {cpu_count()} cores | Clips a second | Times baseline |")
    for name, duration_s in seconds.items():
        rate = _PASS_COUNT * len(paths) / duration_s
        print(f"| {name} | {rate:.0f} | {seconds['Baseline'] / duration_s:.2f} |")


def _time_baseline(paths: list[Path]) -> float:
    encoder = TransformersEncoder()
    loader = DataLoader(
        paths * _PASS_COUNT,
        _BASELINE_BATCH_CLIPS,
        num_workers=cpu_count(),
        collate_fn=decode_windows,
        pin_memory=True,
        persistent_workers=True,
    )
    for _ in ("warm-up", "timed"):
        started = time.perf_counter()
        for windows in loader:
            encoder.embed_pixels(encoder.normalize_pixels(windows)).cpu()
    return time.perf_counter() - started


def _time_analyzer(paths: list[Path], settings: Settings) -> float:
    with Analyzer(settings) as analyzer:
        for pass_count in (1, _PASS_COUNT):
            started = time.perf_counter()
            for analysis in analyzer.analyze_many(paths * pass_count):
                if analysis.error:
                    raise SystemExit(f"{analysis.file}: {analysis.error.message}")
        return time.perf_counter() - started
