"""`upstander train` and `upstander evaluate`, which share one dataset and feature cache here."""

import json

import numpy as np
import pytest
from scipy.io import wavfile

from tests.support.cli import run_cli
from tests.support.clips import AUDIO_SAMPLE_RATE, make_ball_scene, synthesize_voice, write_clip
from upstander import Analyzer, Settings


def write_labelled_clip(path, violent, variant=0):
    """Write a large ball with a voice if `violent`, and otherwise a small ball with beeps."""
    sample_indices = np.arange(2 * AUDIO_SAMPLE_RATE)
    beeps = np.sin(sample_indices * (0.5 + variant / 50)) * (sample_indices % 4000 < 2000)
    audio = synthesize_voice(2 + variant / 50) if violent else (0.2 * beeps).astype(np.float32)
    scene = make_ball_scene(position=(0.3 + variant / 25, 0.5), radius=35 if violent else 8)
    return write_clip(path, scene, audio=audio)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    directory = tmp_path_factory.mktemp("training") / "data"
    for label in ("violent", "nonviolent"):
        (directory / label).mkdir(parents=True)
        for index in range(10):
            write_labelled_clip(directory / label / f"{index}.mp4", label == "violent", index)
    return directory


@pytest.fixture
def held_out_clips(tmp_path):
    return [
        write_labelled_clip(tmp_path / f"{violent}.mp4", violent, 4.5) for violent in (True, False)
    ]


def test_trained_heads_are_reproducible_and_usable(dataset, held_out_clips, tmp_path):
    arguments = "train", dataset, "--cache", dataset.parent / "cache", "--out"
    first = run_cli(*arguments, tmp_path / "first")
    second = run_cli(*arguments, tmp_path / "second", UPSTANDER_AUDIO_DETECTOR="off")
    assert ["Reading clips" in result.stderr for result in (first, second)] == [True, False]
    assert len({(tmp_path / name / "xclip.json").read_bytes() for name in ("first", "second")}) == 1
    with Analyzer(Settings(heads_dir=tmp_path / "first")) as analyzer:
        analyses = list(analyzer.analyze_many(held_out_clips))
    assert [analysis.violent for analysis in analyses] == [True, False]
    assert [analysis.evidence.audio.probability > 0.5 for analysis in analyses] == [True, False]


def test_paper_detectors_train_without_downloads(dataset, held_out_clips, tmp_path):
    detectors = ["dt-svm", "c3d:width=0.03,epochs=2", "mfcc-cnn:steps=40"]
    options = [f"--detector={detector}" for detector in detectors]
    result = run_cli(
        "train", dataset, "--out", tmp_path, *options, UPSTANDER_MODEL_DIR=str(tmp_path)
    )
    assert "UPSTANDER_AUDIO_DETECTOR=mfcc-cnn" in result.stdout, result.stderr
    settings = {"heads_dir": tmp_path, "model_dir": tmp_path, "audio_detector": "mfcc-cnn"}
    with Analyzer(Settings(video_detector="dt-svm", **settings)) as analyzer:
        assert [analysis.scene for analysis in analyzer.analyze_many(held_out_clips)] == [
            "violence",
            "calm",
        ]
    with Analyzer(Settings(video_detector="c3d", **settings)) as analyzer:
        evidence = analyzer.analyze(held_out_clips[0]).evidence
    assert (evidence.video.model, evidence.audio.model) == ("c3d-1", "mfcc-cnn-1")


def test_evaluate_runs_every_combination_and_escapes_html(dataset, tmp_path):
    mislabelled_clip = write_labelled_clip(tmp_path / "<img src=x> & $a$.mp4", violent=True)
    rows = [f"{path},{path.parent.name},[red]<b>$" for path in dataset.glob("*/*.mp4")]
    (manifest := tmp_path / "m.csv").write_text(
        "\n".join(["path,label,set", *rows, f"{mislabelled_clip},nonviolent,[red]<b>$"])
    )
    options = (
        "--detector xclip --detector dt-svm:select=false --rule bounded --rule yager"
        " --split folds --split random --json"
    )
    result = run_cli(
        *("evaluate", manifest, *options.split()),
        *("--report", tmp_path / "report.html", "--cache", dataset.parent / "cache"),
        UPSTANDER_AUDIO_DETECTOR="off",
    )
    report = json.loads(result.stdout)
    assert len({(run["video"], run["rule"], run["split"]) for run in report["runs"]}) == 8
    (metrics,) = report["sets"].values()
    assert (metrics["clips"], metrics["missed"], metrics["false_alarms"]) == (21, 0, 1)
    assert metrics["intervals"]["accuracy"][0] < metrics["accuracy"] < 1
    page = (tmp_path / "report.html").read_text()
    assert "&lt;img src=x&gt; &amp; $a$.mp4" in page
    assert "<b>" not in page
    assert page.index("Headline") < page.index('alt="Recall against') < page.index("Precision")
    assert page.count('alt="ROC and calibration') == 2
    assert page.count('alt="Confusion') == 8


def test_evaluate_prints_table_and_writes_default_report(dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = "--detector", "dt-svm:fit=none"
    result = run_cli("evaluate", dataset, *options, UPSTANDER_AUDIO_DETECTOR="off")
    assert all(name in result.stdout for name in ("Precision", "F1", "At 1%", "data"))
    positions = [
        result.stdout.index(text)
        for text in ("Headline", "Too little non-violent motion", "Oracle", "Precision")
    ]
    assert positions == sorted(positions)
    assert (tmp_path / "evaluation.html").exists()


def test_evaluate_uses_requested_audio_detector_when_audio_is_off(dataset):
    detectors = "--detector=dt-svm:fit=none", "--detector=mfcc-cnn:fit=none"
    result = run_cli("evaluate", dataset, *detectors, "--json", UPSTANDER_AUDIO_DETECTOR="off")
    (run,) = json.loads(result.stdout)["runs"]
    assert run["audio"] == "mfcc-cnn:fit=none"
    assert run["sets"]["data"]["audio"]["clips"] == 20


def test_evaluate_reports_headline_without_extracting_augmented_views(dataset, tmp_path):
    rows = [
        f"{path},{path.parent.name},room {path.stem},{path.parent.name} {path.stem}"
        for path in sorted(dataset.glob("*/*.mp4"))
    ]
    (manifest := tmp_path / "m.csv").write_text("\n".join(["Path,Label,Group,Camera ", *rows]))
    options = "--detector xclip:fit=none --false-per-hour 900 --false-per-hour 1 --json"
    result = run_cli(
        *("evaluate", manifest, *options.split(), "--cache", tmp_path / "cache"),
        UPSTANDER_AUDIO_DETECTOR="off",
    )
    headline = json.loads(result.stdout)["headline"]
    assert (headline["cameras"], headline["fights"], headline["clip_gap_s"]) == (20, 10, 22)
    unresolved, resolved = headline["operating_points"]
    assert (unresolved["target_per_motion_hour"], unresolved["overall"]) == (1, None)
    assert list(resolved["thresholds"]) == list("01234")
    assert resolved["overall"]["recall"] is not None
    assert "Reading clips (xclip" in result.stderr
    assert "augmented" not in result.stderr


def test_evaluate_explains_missing_headline_for_audio_only_data(tmp_path):
    (tmp_path / "violent").mkdir()
    samples = (32767 * synthesize_voice(2)).astype(np.int16)
    wavfile.write(tmp_path / "violent" / "voice.wav", AUDIO_SAMPLE_RATE, samples)
    detectors = "--detector=dt-svm", "--detector=mfcc-cnn:fit=none"
    result = run_cli("evaluate", tmp_path, *detectors, "--report", tmp_path / "report.html")
    assert "It needs clips with video" in result.stdout, result.stderr
    assert "It needs clips with video" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("rate", ["0", "nan", "inf"])
def test_evaluate_rejects_invalid_target_rate(tmp_path, rate):
    result = run_cli("evaluate", tmp_path, "--false-per-hour", rate)
    assert f"--false-per-hour must be a positive number, got {rate}." in result.stderr
