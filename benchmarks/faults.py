"""Runs the long fault trial, and measures the time to recover from each fault."""

import random
import tempfile
from pathlib import Path

from benchmarks.arguments import add_clips_argument, add_store_argument, create_parser
from tests.faults.injection import build_faults
from tests.faults.trial import FaultTrial
from tests.support.cluster import Cluster
from tests.support.receiver import Receiver
from upstander_core.media.discovery import find_recordings

UPLOAD_COUNT = 500
DISTINCT_CLIP_COUNT = 20
REPLICA_COUNT = 2
OUTAGE_S = 12
FAULT_INTERVAL_S = 30
POISON_INTERVAL_S = 40
MAX_RESUME_DELAY_S = 30


def main() -> None:
    parser = create_parser(__doc__)
    add_clips_argument(parser)
    add_store_argument(parser)
    arguments = parser.parse_args()

    clips = random.Random(0).sample(find_recordings(arguments.clips_directory), DISTINCT_CLIP_COUNT)
    with (
        tempfile.TemporaryDirectory() as directory,
        Receiver() as receiver,
        Cluster(Path(directory), arguments.store, REPLICA_COUNT, crash_on_marker=True) as cluster,
    ):
        trial = FaultTrial(cluster, receiver, clips)
        faults = build_faults(cluster, receiver, OUTAGE_S)
        trial.run_uploads(UPLOAD_COUNT, faults, FAULT_INTERVAL_S, POISON_INTERVAL_S)
        recoveries = list(trial.list_recoveries())
        print("| Fault | Leased jobs | Work resumed | Caught up |\n|---|---|---|---|")
        for recovery in recoveries:
            times = f"{recovery.resumed_s:.1f} s | {recovery.caught_up_s:.1f} s"
            print(f"| {recovery.fault_name} | {recovery.leased_job_count} | {times} |")
        event_counts = trial.check_invariants()
        redelivery_count = len(receiver.requests) - event_counts.total()
        print(
            f"{len(trial.uploads)} uploads; events {dict(event_counts)};"
            f" {redelivery_count} redeliveries"
        )
        if any(recovery.resumed_s > MAX_RESUME_DELAY_S for recovery in recoveries):
            raise SystemExit(f"Work did not resume within {MAX_RESUME_DELAY_S} s of every fault.")


if __name__ == "__main__":
    main()
