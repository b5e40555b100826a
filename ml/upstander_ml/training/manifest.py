"""Reads labelled clips from a CSV manifest, or from a directory with a subdirectory per label."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from upstander_core.media.discovery import find_recordings
from upstander_core.schemas.errors import SetupError
from upstander_core.storage.digest import compute_sha256
from upstander_ml.training.manifest_header import parse_header

FOLD_COUNT = 5
_LABELS = {"violent": True, "fight": True, "nonviolent": False, "nofight": False, "nonfight": False}


@dataclass(frozen=True, slots=True)
class LabelledClip:
    """A clip with its label. Clips of one `group` show one scene, and belong to one `fold`."""

    path: Path
    violent: bool
    set: str
    group: str
    fold: int | None = None
    # The interval to which the label applies.
    start_s: float = 0.0
    end_s: float = math.inf
    # The camera within `group`. The group's clips without one share an unnamed camera.
    camera: str = ""

    @property
    def group_id(self) -> str:
        """A name of the group that is unique among all sets."""
        return f"{self.set}/{self.group}"

    @property
    def camera_id(self) -> tuple[str, str]:
        """A key of the camera that is unique among all sets and groups."""
        return self.group_id, self.camera

    @property
    def is_ungrouped(self) -> bool:
        """Whether `group` has its default value, which is an absolute file path."""
        return Path(self.group).is_absolute()


def read_labelled_clips(
    sources: Sequence[Path], only_sets: Sequence[str] = ()
) -> list[LabelledClip]:
    """Read the clips of all `sources`, and assign a fold to each group that has none."""
    clips = [clip for source in sources for clip in _read_source(source)]
    for path, count in Counter(clip.path for clip in clips).items():
        if count > 1:
            raise SetupError(f"{path} is listed {count} times.")
    set_names = sorted({clip.set for clip in clips})
    if unknown_sets := [name for name in only_sets if name not in set_names]:
        raise SetupError(f"There is no set {unknown_sets[0]!r}; there are {', '.join(set_names)}.")
    clips = [clip for clip in clips if clip.set in (only_sets or set_names)]
    _check_cameras(clips)
    return _assign_folds(_group_duplicate_files(clips))


def _check_cameras(clips: list[LabelledClip]) -> None:
    """Require each named camera to be in one group, which keeps it in one fold."""
    group_by_camera: dict[tuple[str, str], str] = {}
    for clip in clips:
        group = group_by_camera.setdefault((clip.set, clip.camera), clip.group)
        if clip.camera and group != clip.group:
            raise SetupError(
                f"The camera {clip.camera!r} of set {clip.set!r} is in two groups, {group!r} and"
                f" {clip.group!r}, so it could be in two folds. Give its clips one group, or give"
                " different cameras different names."
            )


def _group_duplicate_files(clips: list[LabelledClip]) -> list[LabelledClip]:
    """Put each ungrouped duplicate of a file in the original's group: both show the same scene."""
    size_counts = Counter(clip.path.stat().st_size for clip in clips)
    originals: dict[tuple[str, str], LabelledClip] = {}
    regrouped_clips = {}
    for clip in sorted(clips, key=lambda clip: clip.is_ungrouped):
        if size_counts[clip.path.stat().st_size] > 1:
            original = originals.setdefault((clip.set, compute_sha256(clip.path)), clip)
            if clip.is_ungrouped and clip.fold is None:
                regrouped_clips[clip] = replace(clip, group=original.group)
    return [regrouped_clips.get(clip, clip) for clip in clips]


def _read_source(source: Path) -> list[LabelledClip]:
    if source.is_dir() and (source / "manifest.csv").is_file():
        source /= "manifest.csv"
    clips = list(_read_directory(source) if source.is_dir() else _read_manifest(source))
    if not clips:
        raise SetupError(f"{source} contains no clips labelled violent or nonviolent.")
    return clips


def _read_directory(directory: Path) -> Iterator[LabelledClip]:
    for path in find_recordings(directory):
        violent = _parse_label(path.relative_to(directory).parts[0], str(path))
        yield LabelledClip(path.resolve(), violent, directory.resolve().name, str(path.resolve()))


def _read_manifest(manifest_path: Path) -> Iterator[LabelledClip]:
    try:
        text = manifest_path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SetupError(f"{manifest_path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise SetupError(f"{manifest_path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    try:
        rows = _parse_table(text, str(manifest_path))
    except csv.Error as error:
        raise SetupError(f"{manifest_path} is not a valid CSV file: {error}.") from error
    if rows is None:
        raise SetupError(f"{manifest_path} has no header row with the columns path and label.")
    for line_number, cells in rows:
        location = f"{manifest_path}, line {line_number}"
        yield _parse_row(cells, manifest_path.resolve().parent, location)


def _parse_table(text: str, location: str) -> list[tuple[int, dict[str, str]]] | None:
    """Return the line number and cells of each row below the header, or None without a header.

    The delimiter is detected from the header. Empty rows and rows above the header are skipped.
    """
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = ([cell.strip() for cell in row] for row in reader if any(map(str.strip, row)))
        for candidate_row in rows:
            if header := parse_header(candidate_row, location):
                return [(reader.line_num, dict(zip(header, row, strict=False))) for row in rows]
    return None


def _parse_row(cells: dict[str, str], directory: Path, location: str) -> LabelledClip:
    """Parse a manifest row whose path is relative to `directory`. `location` prefixes errors."""
    path = (directory / cells.get("path", "").replace("\\", "/")).resolve()
    if not path.is_file():
        raise SetupError(f"{location}: there is no file {path}.")
    fold_match = re.fullmatch(r"([0-9]+)(?:[.,]0+)?|", cells.get("fold", ""))
    if fold_match is None:
        raise SetupError(f"{location}: fold must be a non-negative integer, got {cells['fold']!r}.")
    return LabelledClip(
        path,
        _parse_label(cells.get("label", ""), location),
        cells.get("set") or directory.name,
        cells.get("group") or cells.get("camera") or str(path),
        int(fold_match[1]) if fold_match[1] else None,
        *_parse_interval(cells, location),
        camera=cells.get("camera", ""),
    )


def _parse_interval(cells: dict[str, str], location: str) -> tuple[float, float]:
    start_text, end_text = cells.get("start_s") or "0", cells.get("end_s") or "inf"
    with suppress(ValueError):
        start_s, end_s = (float(text.replace(",", ".")) for text in (start_text, end_text))
        if start_s < end_s:
            return start_s, end_s
    raise SetupError(
        f"{location}: start_s and end_s must be numbers of seconds with start_s < end_s, got"
        f" {start_text!r} and {end_text!r}."
    )


def _parse_label(text: str, location: str) -> bool:
    violent = _LABELS.get(re.sub(r"[\s_-]", "", text.lower()))
    if violent is None:
        raise SetupError(f"{location}: the label {text!r} is neither violent nor nonviolent.")
    return violent


def _assign_folds(clips: list[LabelledClip]) -> list[LabelledClip]:
    """Assign each group without a fold to the fold with the lowest count of its set and label."""
    fold_by_group: dict[tuple[str, str], int] = {}
    for clip in clips:
        if clip.fold is None:
            continue
        group_fold = fold_by_group.setdefault((clip.set, clip.group), clip.fold)
        if group_fold != clip.fold:
            raise SetupError(
                f"The group {clip.group!r} of set {clip.set!r} is in two folds, {group_fold} and"
                f" {clip.fold}, so a scene would be scored by a head that was trained on it."
            )
    clip_counts: Counter[tuple[str, bool, int]] = Counter()
    assigned_clips = []
    for clip in clips:
        fold_sizes = [clip_counts[clip.set, clip.violent, fold] for fold in range(FOLD_COUNT)]
        fold = fold_by_group.setdefault((clip.set, clip.group), fold_sizes.index(min(fold_sizes)))
        clip_counts[clip.set, clip.violent, fold] += 1
        assigned_clips.append(replace(clip, fold=fold))
    return assigned_clips
