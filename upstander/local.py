"""Analyses files on the local machine, with no server."""

import atexit
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Self

from upstander_core.config.settings import Settings, load_settings
from upstander_core.schemas.analysis import Analysis

StrPath = str | os.PathLike[str]


class Analyzer:
    """Owns the loaded models and the decoder processes. Thread-safe."""

    def __init__(self, settings: Settings | None = None) -> None:
        # Imported lazily, so that a program that uses only the client loads no model code.
        from upstander_ml.decision.verdict import VerdictBuilder
        from upstander_ml.inference.detector import load_head
        from upstander_ml.inference.models import select_detectors
        from upstander_ml.inference.pipeline import Pipeline

        settings = settings or load_settings()
        self._build_verdict = VerdictBuilder(settings)
        detectors = select_detectors(settings)
        self._heads = {
            medium: load_head(detector, settings) for medium, detector in detectors.items()
        }
        self._pipeline = Pipeline(detectors, settings)

    def analyze(self, path: StrPath) -> Analysis:
        """Analyse one file. An invalid file returns `status == "failed"` and does not raise."""
        return next(self.analyze_many([path]))

    def analyze_many(
        self, paths: Iterable[StrPath], on_progress: Callable[[float], object] | None = None
    ) -> Iterator[Analysis]:
        """Yield one analysis per path, in input order. This is faster than repeated `analyze`.

        `on_progress` receives increments of progress, as fractions of one file.
        """
        file_names = [os.fspath(path) for path in paths]
        extracted = self._pipeline.extract_features(map(Path, file_names), on_progress=on_progress)
        for file_name, features in zip(file_names, extracted, strict=True):
            # JSON cannot represent a file name that is not valid UTF-8.
            analysis = Analysis(file=os.fsencode(file_name).decode(errors="replace"))
            evidence = {
                medium: list(map(head.score_span, features.spans[medium]))
                for medium, head in self._heads.items()
            }
            yield self._build_verdict(
                analysis, features.plan, evidence["video"], evidence.get("audio", [])
            )

    def close(self) -> None:
        self._pipeline.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


_analyzer_cache_lock = threading.Lock()


@cache
def _get_shared_analyzer(settings: Settings) -> Analyzer:
    analyzer = Analyzer(settings)
    atexit.register(analyzer.close)
    return analyzer


def analyze(path: StrPath) -> Analysis:
    """Analyse one file. The first call loads the models, and later calls reuse them."""
    with _analyzer_cache_lock:
        analyzer = _get_shared_analyzer(load_settings())
    return analyzer.analyze(path)
