import pytest

from upstander import SetupError
from upstander_ml.training.manifest_header import parse_header


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *((cell, "start_s") for cell in ("Start S", "start-s", "Start (s)", "StartS")),
        ("END [s]", "end_s"),
        ("Camera ", "camera"),
        *((cell, "") for cell in ("activity", "folder", "age group", "camera model", "seat", "")),
    ],
)
def test_cell_is_understood_or_unrelated(cell, expected):
    assert parse_header(["Path", "LABEL", cell], "m.csv") == ["path", "label", expected]


@pytest.mark.parametrize(
    ("cell", "column"),
    [
        ("Start", "start_s"),
        ("Start (ms)", "start_s"),
        ("End time", "end_s"),
        ("Camera ID", "camera"),
        ("cam", "camera"),
        ("Camra", "camera"),
        ("gruop", "group"),
        ("Folds", "fold"),
        ("Dataset", "set"),
    ],
)
def test_similar_cell_is_rejected_unless_column_is_present(cell, column):
    with pytest.raises(SetupError) as error:
        parse_header(["path", "label", cell], "m.csv")
    assert f"m.csv: the column {cell!r} is unknown, but resembles {column}." in str(error.value)
    assert parse_header(["path", "label", cell, column], "m.csv") == ["path", "label", "", column]


def test_repeated_column_is_rejected():
    with pytest.raises(SetupError, match="'start_s' and 'Start S' both mean start_s"):
        parse_header(["path", "label", "start_s", "Start S"], "m.csv")


def test_row_without_required_columns_is_not_header():
    assert parse_header(["path", "start"], "m.csv") is None
