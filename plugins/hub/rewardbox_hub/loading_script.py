"""Which data files a Hub dataset's loading script would read. It is parsed, and never run.

Such scripts keep their files in literal tables, by split or by config:

    _URLS = {"train": "train.jsonl", "test": ["test.jsonl", "test2.jsonl"]}
    RELEASES = {"release_v1": ["test.jsonl"], "release_v2": ["test.jsonl", "test2.jsonl"]}
"""

import ast
import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from rewardbox import InvalidTask
from rewardbox.authoring import parse_python

_SUFFIXES = (".jsonl", ".json", ".parquet", ".arrow", ".csv")
_SPLITS = ("train", "test", "validation", "valid", "dev")
# `save_to_disk` leaves these beside the data.
_NOT_DATA = ("dataset_info.json", "state.json")


class Mention(NamedTuple):
    """A data file, with the split or the config that a script lists it under."""

    path: str
    split: str | None = None
    config: str | None = None


class Script:
    """If it has no table of files, the names of the repository's files stand in.

    Attributes:
        default: Its `DEFAULT_CONFIG_NAME`.
    """

    def __init__(self, source: str, list_files: Callable[[], list[str]]) -> None:
        literals = dict(_literals(source))
        self.default = literals.get("DEFAULT_CONFIG_NAME")
        lists = [value for value in literals.values() if isinstance(value, list | tuple)]
        self._labels = [word for words in lists for word in words if isinstance(word, str)]
        mentions = (each for value in literals.values() for each in _mentions(value))
        # Files without a split or a config may be anything, such as a vocabulary.
        self.files = [m for m in mentions if m.split or m.config] or [*_by_name(list_files())]

    def select(self, config: str | None) -> tuple[dict[str, list[str]], str | None]:
        """Each split's files in a config, and the label of the rows to keep, if not all are."""
        if config and all(map(builder_of, config.split("+"))):
            return self._by_split(config.split("+")), None
        paths = list(dict.fromkeys(file.path for file in self.files))
        configs = sorted({file.config for file in self.files if file.config})
        in_a_config = {file.path for file in self.files if file.config}
        common = [path for path in paths if path not in in_a_config]
        name = config or self.default or (configs[0] if len(configs) == 1 and not common else None)
        if name in configs:
            chosen = {file.path for file in self.files if file.config == name}
            return self._by_split([path for path in paths if path in chosen]), None
        if common and not configs and name in self._labels:
            return self._by_split(common), str(name)
        if common and name == self.default:
            return self._by_split(common), None
        choices = configs or [str(each) for each in (self.default, *self._labels) if each]
        problem = f"config {name!r} cannot be read without its script" if name else "it has configs"
        listed = f"one of {', '.join(dict.fromkeys(choices)):.300}, or " if choices else ""
        raise InvalidTask(
            f"{problem}. Set config= (--config) to {listed}data files joined by +, "
            f"out of {', '.join(paths):.300}."
        )

    def _by_split(self, paths: list[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in paths:
            declared = {file.split for file in self.files if file.path == path and file.split}
            for split in sorted(declared) or [_split_in(path) or "train"]:
                found.setdefault(split, []).append(path)
        return found


def builder_of(path: str) -> str | None:
    """The reader in `datasets` for a data file of the repository, or `None` if it is not one."""
    suffix = PurePosixPath(path.removesuffix(".gz")).suffix
    is_data = suffix in _SUFFIXES and "://" not in path
    return suffix[1:].replace("jsonl", "json") if is_data else None


def _literals(source: str) -> Iterator[tuple[str, object]]:
    """The names that a script gives plain data to, at its top or in a class."""
    body = parse_python(source).body
    members = [member for node in body if isinstance(node, ast.ClassDef) for member in node.body]
    for statement in [*body, *members]:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                with contextlib.suppress(ValueError, TypeError):
                    yield name, ast.literal_eval(value)


def _mentions(value: object, **keys_above: str) -> Iterator[Mention]:
    if isinstance(value, str) and builder_of(value):
        yield Mention(value.removeprefix("./"), **keys_above)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _mentions(item, **keys_above)
    elif isinstance(value, dict):
        role = "split" if any(key in _SPLITS for key in value) else "config"
        for key, item in value.items():
            yield from _mentions(item, **{role: str(key), **keys_above})


def _by_name(paths: list[str]) -> Iterator[Mention]:
    """The Hub's own custom: a path names its split, and a folder at the top may be a config."""
    for path in sorted(paths):
        split, (top, *below) = _split_in(path), path.split("/")
        if split and builder_of(path) and PurePosixPath(path).name not in _NOT_DATA:
            yield Mention(path, split, top if below and top not in ("data", split) else None)


def _split_in(path: str) -> str | None:
    return next((word for word in re.findall("[a-z]+", path.lower()) if word in _SPLITS), None)
