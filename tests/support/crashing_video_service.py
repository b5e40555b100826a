"""A video service that exits with a segmentation fault on a clip that ends with CRASH_MARKER.

It simulates a fault in native code. No real file is known to crash the service, because decoding
runs in a child process.
"""

import os
import resource
import runpy
import signal

from upstander_core.runtime import span_scoring

CRASH_MARKER = b"this clip crashes its worker"


class CrashingScoringService(span_scoring.SpanScoringService):
    def _score_span(self, job, clip):
        with clip.file.open("rb") as file:
            if file.read().endswith(CRASH_MARKER) and not job.is_exhausted:
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                os.kill(os.getpid(), signal.SIGSEGV)
        return super()._score_span(job, clip)


if __name__ == "__main__":
    span_scoring.SpanScoringService = CrashingScoringService
    runpy.run_module("upstander_video", run_name="__main__")
