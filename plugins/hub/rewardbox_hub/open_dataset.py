"""What `load_tasks("org/name")` opens. A dataset that has a script is read from its data files."""

import logging
import re
from pathlib import Path
from typing import Any

from packaging.version import Version

from rewardbox import InvalidTask
from rewardbox.plugin import require
from rewardbox_hub.loading_script import Script, builder_of

logger = logging.getLogger("rewardbox.hub")

# One term of `train+test[:10%]`.
_SPLIT_TERM = re.compile(r"\s*(\w+(?:\.\w+)*)(\[[-\d_%]*:[-\d_%]*\](?:\(\w+\))?)?\s*")
_LONGEST_LABEL = 100


def open_hub_dataset(name: str, config: str | None, split: str | None, revision: str | None) -> Any:
    """One split, as a `datasets.Dataset`. Raises `InvalidTask` if the Hub does not give it."""
    require("datasets", extra="datasets")
    if split and not all(map(_SPLIT_TERM.fullmatch, split.split("+"))):
        raise InvalidTask(f"split: expected one like train, train+test or test[:9], not {split!r}")
    try:
        if path := _download_script(name, revision):
            commit = path.parent.name  # so that all of the files are of one revision
            script = Script(path.read_text("utf-8-sig"), lambda: _list_files(name, commit))
            if script.files or (config and builder_of(config)):
                return _from_files(name, commit, script, config, split)
        return _from_library(name, config, split, revision)
    except InvalidTask as error:
        raise InvalidTask(f"{name}: {error}") from None
    except Exception as error:
        cause = " ".join(str(error).split())
        raise InvalidTask(f"{name} is not a path, and the Hub did not give it: {cause}") from error


def _download_script(name: str, revision: str | None) -> Path | None:
    errors = require("huggingface_hub.utils", extra="datasets")
    try:
        return _download(name, f"{name.partition('/')[2]}.py", revision)
    except errors.RevisionNotFoundError:
        raise InvalidTask(f"it has no revision {revision!r}") from None
    except (errors.LocalEntryNotFoundError, errors.RepositoryNotFoundError):
        # Without the Hub, `datasets` gives the copy that it cached last, of whatever revision.
        if revision:
            raise
        return None
    except errors.EntryNotFoundError:
        return None


def _download(name: str, file: str, revision: str | None) -> Path:
    client = require("huggingface_hub", extra="datasets")
    return Path(client.hf_hub_download(name, file, repo_type="dataset", revision=revision))


def _list_files(name: str, commit: str) -> list[str]:
    client = require("huggingface_hub", extra="datasets")
    return list(client.list_repo_files(name, repo_type="dataset", revision=commit))


def _from_library(name: str, config: str | None, split: str | None, revision: str | None) -> Any:
    datasets = require("datasets", extra="datasets")
    # Older releases would run a script, and newer ones complain of the option.
    no_script = {"trust_remote_code": False} if Version(datasets.__version__).major < 4 else {}
    found = datasets.load_dataset(name, config, split=split, revision=revision, **no_script)
    return found if split else found[_usual_split(list(found))]


def _from_files(
    name: str, commit: str, script: Script, config: str | None, split: str | None
) -> Any:
    files, label = script.select(config)
    split = split or _usual_split(list(files))
    wanted = [term.partition("[")[0].strip() for term in split.split("+")]
    if unknown := [each for each in wanted if each not in files]:
        raise InvalidTask(f"it has no split {unknown[0]!r}. It has {', '.join(files)}.")
    builders = {builder_of(file) for each in wanted for file in files[each]}
    if len(builders) > 1:
        raise InvalidTask("its data files are of several types: name those to read with config=")
    paths = {each: [str(_download(name, file, commit)) for file in files[each]] for each in wanted}
    load_dataset = require("datasets", extra="datasets").load_dataset
    dataset = load_dataset(builders.pop(), data_files=paths, split=split)
    if label is None:
        return dataset
    columns = _columns_with(dataset, label)
    if not columns and label == script.default:  # such as "all"
        return dataset
    if len(columns) != 1:
        raise InvalidTask(
            f"only its script, which is never run, can tell which rows are in config {label!r}. "
            "Load it whole, and filter the rows yourself."
        )
    if "[" in split:
        raise InvalidTask(f"config {label!r} picks out rows, so split cannot be a slice too")
    logger.warning("Took config %r to mean the rows with that value in `%s`.", label, columns[0])
    return dataset.select(_places(dataset, columns[0], label))


def _columns_with(dataset: Any, label: str) -> list[str]:
    """The columns, such as `difficulty`, that hold a label. Those of long text are not read."""
    short = [
        column
        for column, value in dataset[0].items()
        if value is None or (isinstance(value, str) and len(value) <= _LONGEST_LABEL)
    ]
    return [column for column in short if _places(dataset, column, label)]


def _places(dataset: Any, column: str, value: str) -> list[int]:
    cells = dataset.select_columns(column)
    return [number for number, row in enumerate(cells) if row[column] == value]


def _usual_split(splits: list[str]) -> str:
    if len(splits) > 1 and "train" not in splits:
        raise InvalidTask(f"it has the splits {', '.join(splits)}: choose one with split=")
    return "train" if "train" in splits else splits[0]
