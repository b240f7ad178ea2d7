"""Which data files a Hub dataset's loading script would read. It is parsed, and never run.

Such scripts keep their files in literal tables, by split or by config:

    _URLS = {"train": "train.jsonl", "test": ["test.jsonl", "test2.jsonl"]}
    RELEASES = {"release_v1": ["test.jsonl"], "release_v2": ["test.jsonl", "test2.jsonl"]}
"""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from rewardbox.errors import InvalidTask
from rewardbox.files.python_source import parse_python

_BUILDERS = {
    ".jsonl": "json",
    ".json": "json",
    ".parquet": "parquet",
    ".arrow": "arrow",
    ".csv": "csv",
}
_SPLITS = ("train", "test", "validation", "valid", "dev")
# `save_to_disk` leaves these beside the data.
_NOT_DATA = ("dataset_info.json", "state.json")


@dataclass
class DataFile:
    splits: set[str] = field(default_factory=set)
    configs: set[str] = field(default_factory=set)


@dataclass
class Layout:
    """What can be told of a script.

    Attributes:
        files: Each data file by its path in the repository, in the script's order.
        default: The script's `DEFAULT_CONFIG_NAME`.
        labels: The words in the script's literal lists, among which are any kinds of row.
    """

    files: dict[str, DataFile]
    default: str | None
    labels: list[str]

    def select(self, config: str | None) -> tuple[dict[str, list[str]], str | None]:
        """Each split's files in a config, and the label of the rows to keep, if not all are."""
        if config and all(map(builder_of, config.split("+"))):
            return self._by_split(config.split("+")), None
        configs = sorted({name for file in self.files.values() for name in file.configs})
        common = [path for path, file in self.files.items() if not file.configs]
        name = config or self.default
        if name is None and not common and len(configs) == 1:
            name = configs[0]
        if name in configs:
            chosen = [path for path, file in self.files.items() if name in file.configs]
            return self._by_split(chosen), None
        if common and not configs and name in self.labels:
            return self._by_split(common), name
        if common and name == self.default:
            return self._by_split(common), None
        choices = configs or [*filter(None, [self.default]), *self.labels]
        problem = f"config {name!r} cannot be read without its script" if name else "it has configs"
        listed = f"one of {', '.join(dict.fromkeys(choices)):.300}, or " if choices else ""
        raise InvalidTask(
            f"{problem}. Set config= (--config) to {listed}data files joined by +, "
            f"out of {', '.join(self.files):.300}."
        )

    def _by_split(self, paths: list[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in paths:
            declared = self.files.get(path, DataFile()).splits
            for split in sorted(declared) or [_split_in_name(path) or "train"]:
                found.setdefault(split, []).append(path)
        return found


def read_layout(script: str, list_files: Callable[[], list[str]]) -> Layout:
    """If the script has no table of files, the names of the repository's files stand in."""
    literals = dict(_literals(script))
    files: dict[str, DataFile] = {}
    for value in literals.values():
        for path, splits, configs in _named_files(value):
            file = files.setdefault(path, DataFile())
            file.splits |= splits
            file.configs |= configs
    default = literals.get("DEFAULT_CONFIG_NAME")
    lists = [value for value in literals.values() if isinstance(value, list | tuple)]
    labels = [word for words in lists for word in words if isinstance(word, str)]
    # Files without a split or a config may be anything, such as a vocabulary.
    files = {path: file for path, file in files.items() if file.splits or file.configs}
    return Layout(
        files or _by_their_names(list_files()),
        default if isinstance(default, str) else None,
        labels,
    )


def builder_of(path: str) -> str | None:
    """The reader in `datasets` for a data file of the repository, or `None` if it is not one."""
    if "://" in path:
        return None
    return _BUILDERS.get(PurePosixPath(path.removesuffix(".gz")).suffix)


def _literals(script: str) -> Iterator[tuple[str, object]]:
    """The names that a script gives plain data to, at its top or in a class."""
    body = parse_python(script).body
    members = [member for node in body if isinstance(node, ast.ClassDef) for member in node.body]
    for statement in [*body, *members]:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                try:
                    yield name, ast.literal_eval(value)
                except (ValueError, TypeError):
                    continue


def _named_files(value: object) -> Iterator[tuple[str, set[str], set[str]]]:
    """Each data file in a literal, with the splits and the configs among the keys above it."""
    if isinstance(value, str) and builder_of(value):
        yield value.removeprefix("./"), set(), set()
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _named_files(item)
    elif isinstance(value, dict):
        is_by_split = any(key in _SPLITS for key in value)
        for key, item in value.items():
            for path, splits, configs in _named_files(item):
                (splits if is_by_split else configs).add(str(key))
                yield path, splits, configs


def _by_their_names(paths: list[str]) -> dict[str, DataFile]:
    """The Hub's own custom: a path names its split, and a folder at the top may be a config."""
    files = {}
    for path in sorted(paths):
        split, (*folders, name) = _split_in_name(path), path.split("/")
        if split and builder_of(path) and name not in _NOT_DATA:
            files[path] = DataFile({split}, set(folders[:1]) - {"data", split})
    return files


def _split_in_name(path: str) -> str | None:
    return next((word for word in re.findall("[a-z]+", path.lower()) if word in _SPLITS), None)
