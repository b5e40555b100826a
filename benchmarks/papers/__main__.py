"""Prints the tables of docs/papers.md."""

import argparse
from pathlib import Path

from benchmarks.papers import detectors, fusion
from upstander import Settings
from upstander_ml.training.examples import Dataset
from upstander_ml.training.manifest import read_labelled_clips

TABLE_PRINTERS = {
    "dt-svm": detectors.print_dt_svm_table,
    "audio": detectors.print_audio_table,
    "fusion": fusion.print_fusion_tables,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("table", choices=TABLE_PRINTERS)
    parser.add_argument("feature_cache", type=Path, help="the feature cache directory")
    parser.add_argument("manifests", type=Path, nargs="+", help="the video and audio manifests")
    arguments = parser.parse_args()

    def load_dataset(*set_names: str) -> Dataset:
        clips = read_labelled_clips(arguments.manifests, set_names)
        return Dataset(clips, Settings(), arguments.feature_cache)

    TABLE_PRINTERS[arguments.table](load_dataset)


if __name__ == "__main__":
    main()
