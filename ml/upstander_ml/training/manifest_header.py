"""Maps the cells of a manifest's header row to column names."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from upstander_core.schemas.errors import SetupError

# Each optional column, with a pattern of the normalised names that are probably meant as it.
_OPTIONAL_COLUMN_PATTERNS = {
    "set": r"(data)?set(s|id|name)?",
    "group": r"group(s|id|name|no|number)?",
    "camera": r"cam(era)?(s|id|name|no|number)?",
    "fold": r"fold(s|id|no|number)?",
    "start_s": r"start(time)?(in)?(s|secs?|seconds?|ms|frame)?",
    "end_s": r"end(time)?(in)?(s|secs?|seconds?|ms|frame)?",
}
_REQUIRED_COLUMNS = ("path", "label")
# Above the similarity of "folder" to "fold" and of "seat" to "set", which are unrelated.
_MIN_MISSPELLING_SIMILARITY = 0.87


def parse_header(cells: Sequence[str], location: str) -> list[str] | None:
    """Return the column name of each cell, or None if the row lacks a required column.

    Case, spaces and punctuation are ignored. An unrelated column gets the name "". A cell that
    resembles an absent column raises SetupError, because ignoring it would change the results.
    """
    columns_by_normalized_name = {
        _normalize_name(column): column
        for column in (*_REQUIRED_COLUMNS, *_OPTIONAL_COLUMN_PATTERNS)
    }
    columns = [columns_by_normalized_name.get(_normalize_name(cell), "") for cell in cells]
    if not all(column in columns for column in _REQUIRED_COLUMNS):
        return None
    for index, (cell, column) in enumerate(zip(cells, columns, strict=True)):
        if column and column in columns[:index]:
            raise SetupError(
                f"{location}: the columns {cells[columns.index(column)]!r} and {cell!r} both mean"
                f" {column}. Remove or rename one of them."
            )
        if not column and (similar := _find_similar_column(cell)) and similar not in columns:
            raise SetupError(
                f"{location}: the column {cell!r} is unknown, but resembles {similar}. Rename it to"
                f" {similar}, or to an unrelated name if it should be ignored."
            )
    return columns


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _find_similar_column(cell: str) -> str | None:
    """Return the optional column of which `cell` is a variant or a misspelling, if any."""
    name = _normalize_name(cell)
    for column, pattern in _OPTIONAL_COLUMN_PATTERNS.items():
        expected_name = _normalize_name(column)
        is_transposed = name[:1] == expected_name[:1] and sorted(name) == sorted(expected_name)
        similarity = SequenceMatcher(None, name, expected_name).ratio()
        if re.fullmatch(pattern, name) or is_transposed or similarity > _MIN_MISSPELLING_SIMILARITY:
            return column
    return None
