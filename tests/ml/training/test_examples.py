import numpy as np
import pytest

from tests.support.clips import make_ball_scene, write_clip
from upstander import Settings, SetupError
from upstander_ml.papers.dtsvm.detector import DtSvmDetector
from upstander_ml.training.examples import Dataset
from upstander_ml.training.manifest import read_labelled_clips


def extract_example(directory, cache_dir=None):
    dataset = Dataset(read_labelled_clips([directory]), Settings(), cache_dir)
    (example,) = dataset.get_examples("video", DtSvmDetector)
    return example


def test_windows_outside_labelled_interval_are_excluded(tmp_path):
    write_clip(tmp_path / "clip.mp4", make_ball_scene(), 8)
    (tmp_path / "manifest.csv").write_text("path;label;start_s;end_s\nclip.mp4;violent;2,5;6\n")
    windows = extract_example(tmp_path).spans[0].windows
    assert [window.interval.start_s for window in windows] == [2, 4]


def test_features_are_extracted_again_only_if_cache_entry_is_damaged(tmp_path, capsys):
    write_clip(tmp_path / "clip.mp4", make_ball_scene())
    (tmp_path / "manifest.csv").write_text("path,label\nclip.mp4,violent\n")
    cache_dir = tmp_path / "cache"
    expected = extract_example(tmp_path, cache_dir).get_window_features()
    assert expected
    (entry_path,) = (cache_dir / DtSvmDetector.name).iterdir()
    entry_path.write_bytes(entry_path.read_bytes()[:-1])
    for expects_extraction in (True, False):
        capsys.readouterr()
        assert np.array_equal(extract_example(tmp_path, cache_dir).get_window_features(), expected)
        assert ("Reading clips" in capsys.readouterr().err) == expects_extraction


def test_undecodable_clip_is_reported_and_not_cached(tmp_path):
    (tmp_path / "clip.mp4").write_text("not a video")
    (tmp_path / "manifest.csv").write_text("path,label\nclip.mp4,violent\n")
    with pytest.raises(SetupError, match=r"1 of 1 clips could not be decoded.*\n.*clip\.mp4: "):
        extract_example(tmp_path, tmp_path / "cache")
    assert not (tmp_path / "cache").exists()
