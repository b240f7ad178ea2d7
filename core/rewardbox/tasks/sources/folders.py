"""A task as a folder: `task.json` holds any fields, and other files hold one field each."""

import contextlib
from collections import Counter, deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rewardbox import registry
from rewardbox.files import long_json, tables
from rewardbox.tasks.rows.columns import clean_row
from rewardbox.tasks.rows.formats import find_format, formats_with, rivals_of
from rewardbox.tasks.rows.overrides import fields_of_all_kinds
from rewardbox.tasks.rows.reading import read_as_one_kind

_MANIFEST = "task.json"
_OTHER_NAMES = {"reference_solution": "reference", "prompt": "task"}
_SOURCE_FIELDS = ("reference", "starter", "checker")
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".go", ".java", ".js", ".rs")
_MAX_FOLDERS_SEARCHED = 2000
_MAX_DEPTH_SEARCHED = 4


class FolderFormat(NamedTuple):
    """Another project's layout of a task's folder. Register it under `rewardbox.folders`.

    Attributes:
        marker: The path, within such a folder, of a file that identifies it.
        fields: Turns the folder into the fields of a task, `kind` included, or raises `ValueError`.
    """

    marker: str
    fields: Callable[[Path], Mapping[str, Any]]


def holds_a_task(folder: Path) -> bool:
    if (folder / _MANIFEST).is_file() or _other_format(folder):
        return True
    files = _field_files(folder)
    # A folder of documentation may well have a TESTS.md.
    is_one_page = [path.suffix.lower() for path in files.values()] == [".md"]
    return bool(formats_with(files)) and not is_one_page


def tasks_further_down(folder: Path) -> str:
    """A sentence that names the subfolders that hold task folders, or nothing if there are none."""
    counts: Counter[Path] = Counter()
    waiting = deque([folder])
    for _ in range(_MAX_FOLDERS_SEARCHED):
        if not waiting:
            break
        place = waiting.popleft()
        with contextlib.suppress(OSError, ValueError):  # this is only a hint
            if place != folder and holds_a_task(place):
                read_folder(place)  # Exercism's `concepts` have an exercise's marker, and no task
                counts[place.parent] += 1
            elif len(place.relative_to(folder).parts) < _MAX_DEPTH_SEARCHED:
                visible = (path for path in place.iterdir() if not path.name.startswith("."))
                waiting.extend(sorted(path for path in visible if path.is_dir()))
    places = [f"{place} ({count:,})" for place, count in counts.most_common(3)]
    return f"There are task folders in {' and '.join(places)}." if places else ""


def read_folder(folder: Path) -> dict[str, Any]:
    """The task's fields. Raises `ValueError` if they cannot be read."""
    fields = {"name": folder.resolve().name, **_manifest(folder / _MANIFEST)}
    if other := _other_format(folder):
        return {**other.fields(folder), **fields}
    for field, path in _field_files(folder).items():
        if field in fields:
            raise ValueError(f"{field!r} is both in {_MANIFEST} and in {path.name}: keep one")
        fields[field] = _content(path)
    parts = {name: value for name, value in fields.items() if name not in ("kind", "version")}
    if layout := find_format(parts):
        reading = read_as_one_kind(fields, layout, rivals_of(layout, parts), fields.get("kind"))
        return {**fields, **reading.fields}
    if (folder / "state.json").is_file():
        raise ValueError("open it with datasets.load_from_disk, and pass that to load_tasks")
    if "kind" not in fields:
        raise ValueError("a task folder needs cases.jsonl, tests.py or verifier.py")
    return fields


def _other_format(folder: Path) -> FolderFormat | None:
    known = registry.load_all("folders", FolderFormat).values()
    return next((layout for layout in known if (folder / layout.marker).is_file()), None)


def _field_files(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    in_other_languages: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        field = _OTHER_NAMES.get(path.stem.lower(), path.stem.lower())
        is_readable = path.suffix.lower() in (".py", ".md", ".txt", *tables.SUFFIXES)
        if field.endswith("_files"):
            is_readable = path.is_dir()
        is_field = field in fields_of_all_kinds() and is_readable and path.name != _MANIFEST
        if is_field and found.setdefault(field, path) != path:
            raise ValueError(f"both {found[field].name} and {path.name} are here: keep one")
        if field in _SOURCE_FIELDS and path.suffix.lower() in _SOURCE_SUFFIXES:
            in_other_languages.setdefault(field, path)
    return in_other_languages | found


def _content(path: Path) -> Any:
    if path.is_dir():
        files = (file for file in sorted(path.rglob("*")) if "__pycache__" not in file.parts)
        return {file.relative_to(path).as_posix(): _text(file) for file in files if file.is_file()}
    return _rows(path) if path.suffix.lower() in tables.SUFFIXES else _text(path)


def _manifest(path: Path) -> dict[str, Any]:
    try:
        manifest = long_json.loads(_text(path)) if path.is_file() else {}
    except ValueError as error:
        raise ValueError(f"{_MANIFEST} is not JSON: {error}") from None
    if not isinstance(manifest, dict):
        raise ValueError(f"{_MANIFEST} must hold one JSON object")
    return clean_row(manifest)


def _text(path: Path) -> str:
    with tables.open_text(path) as file:
        text = file.read()
    if problem := tables.encoding_problem(text):
        raise ValueError(f"{path.name}: {problem}")
    return text


def _rows(path: Path) -> list[dict[str, Any]]:
    lines = list(tables.read_lines(path, lambda names: "args" in names or "input" in names))
    if broken := next((line for line in lines if line.problem), None):
        raise ValueError(f"{broken.place}: {broken.problem}")
    return [line.row for line in lines]
