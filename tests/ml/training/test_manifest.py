from collections import Counter

import pytest

from upstander import SetupError
from upstander_ml.training.manifest import LabelledClip, read_labelled_clips


@pytest.fixture
def manifest_path(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("a.mp4", "Süd.mp4"):
        (tmp_path / "clips" / name).touch()
    return tmp_path / "manifest.csv"


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\nOur clips, 2027\npath;label;set;group;fold\nclips/Süd.mp4;nonviolent;school;hall;3",
        "path,label,set,group,fold\nclips/Süd.mp4,nonviolent,school,hall,3\n",
        "\ufeffPath;Label;Set;Group;Fold\r\n;;;;\r\nclips\\Süd.mp4;Non-violent;school;hall;3,0\r\n",
        '\nfold\tgroup\tset\tlabel\tpath\tnote\n3\thall \tschool\tnoFight\t"clips/Süd.mp4"\ta, b',
    ],
)
def test_spreadsheet_csv_dialects_are_parsed(manifest_path, text):
    manifest_path.write_text(text, encoding="utf-8", newline="")
    clip = manifest_path.parent / "clips" / "Süd.mp4"
    assert read_labelled_clips([manifest_path]) == [LabelledClip(clip, False, "school", "hall", 3)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"file,label\n", "no header row with the columns path and label"),
        (b"path,label\n", "no clips"),
        (b"path,label,start_s,end_s\nclips/a.mp4,violent,5,0:07", "start_s and end_s must be"),
        (b"path,label\nclips/a.mp4,maybe", "line 2: the label 'maybe'"),
        (b"path,label\n\nclips/b.mp4,violent", "line 3: there is no file"),
        (b"path,label,fold\nclips/a.mp4,violent,1.5", "non-negative integer, got '1.5'"),
        (b"path,label\nclips/a.mp4,violent\n./clips/a.mp4,violent", "listed 2 times"),
        ("path,label\nclips/Süd.mp4,violent".encode("cp1252"), "not UTF-8"),
        (
            "path,label,group,fold\nclips/a.mp4,fight,g,0\nclips/Süd.mp4,fight,g,1".encode(),
            "two folds",
        ),
        (
            "path,label,camera,fold\nclips/a.mp4,fight,c,0\nclips/Süd.mp4,fight,c,1".encode(),
            "two folds",
        ),
        (
            "path,label,group,camera\nclips/a.mp4,fight,g,c\nclips/Süd.mp4,fight,h,c".encode(),
            "camera 'c' of set .* is in two groups, 'g' and 'h'",
        ),
        (b"path,label,Start\nclips/a.mp4,fight,1", "manifest.csv: the column 'Start' is unknown"),
    ],
)
def test_invalid_manifest_is_rejected(manifest_path, content, message):
    manifest_path.write_bytes(content)
    with pytest.raises(SetupError, match=message):
        read_labelled_clips([manifest_path])


def test_label_directories_are_stratified_over_folds(tmp_path):
    for label in ("violent", "nonviolent"):
        (tmp_path / label).mkdir()
        for name in [*(f"{n}.mp4" for n in range(10)), "Thumbs.db", "._0.mp4"]:
            (tmp_path / label / name).write_text(label + name)
    clip_counts = Counter((clip.violent, clip.fold) for clip in read_labelled_clips([tmp_path]))
    assert clip_counts == {(violent, fold): 2 for violent in (False, True) for fold in range(5)}


def test_duplicate_files_get_same_fold(tmp_path):
    (tmp_path / "violent").mkdir()
    for name, content in {"a": "same", "a (1)": "same", "b": "diff"}.items():
        (tmp_path / "violent" / f"{name}.mp4").write_text(content)
    folds = {clip.path.stem: clip.fold for clip in read_labelled_clips([tmp_path])}
    assert folds["a"] == folds["a (1)"] != folds["b"]


def test_requested_set_must_exist(manifest_path):
    manifest_path.write_text(
        "path,label,set\nclips/a.mp4,fight,gym\nclips/Süd.mp4,fight,hall", "utf-8"
    )
    assert [clip.set for clip in read_labelled_clips([manifest_path], ["gym"])] == ["gym"]
    with pytest.raises(SetupError, match="no set 'yard'; there are gym, hall"):
        read_labelled_clips([manifest_path], ["yard"])


def test_header_may_differ_in_case_spaces_and_punctuation(manifest_path):
    manifest_path.write_text(
        "Path,Label,Start S,End (s),Camera ,activity\nclips/a.mp4,fight,1,2,c,x"
    )
    (clip,) = read_labelled_clips([manifest_path])
    assert (clip.start_s, clip.end_s, clip.camera) == (1, 2, "c")


@pytest.mark.parametrize(
    ("cells", "expected_camera_count"),
    [(("hall,", "hall,"), 1), (("hall,north", "hall,south"), 2), ((",north", ",north"), 1)],
)
def test_camera_divides_group_and_stays_in_one_fold(manifest_path, cells, expected_camera_count):
    (manifest_path.parent / "clips" / "a.mp4").write_text("not a duplicate")
    rows = f"clips/a.mp4,fight,{cells[0]}\nclips/Süd.mp4,fight,{cells[1]}"
    manifest_path.write_text(f"path,label,group,camera\n{rows}", "utf-8")
    first, second = read_labelled_clips([manifest_path])
    assert len({first.camera_id, second.camera_id}) == expected_camera_count
    assert first.fold == second.fold
