"""Making tasks known to lm-eval, which finds them only as YAML files in a folder."""

import functools
import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rewardbox import RewardFunction, Scorer, list_environments, load_tasks
from rewardbox.plugin import require

Source = str | os.PathLike[str]

_registered: list[Path] = []


def register_tasks(*datasets: Source | Mapping[str, Source], **options: Any) -> list[str]:
    """Let lm-eval find our tasks in this process, and return their names.

    Args:
        datasets: Files or task folders, to register beside the built-in tasks. `my-set.jsonl`
            becomes `rewardbox_my_set`, and `{"name": path}` becomes `rewardbox_name`.
        options: `workers`, `isolation`, `starts_in_reasoning`, and overrides for the tasks, such
            as `timeout=`. `prefix` takes the place of `rewardbox` in names of tasks and metrics.
    """
    manager = require("lm_eval.tasks", extra="lm-eval").TaskManager
    folder = write_tasks(*datasets, **options)
    if not _registered:
        manager.__init__ = _including_ours(manager.__init__)
    _registered.append(folder)
    return sorted(path.stem for path in folder.glob("*.yaml"))


def _including_ours(initialise: Any) -> Any:
    """lm-eval has no hook for tasks, so each new `TaskManager` is given our folders."""

    @functools.wraps(initialise)
    def wrapper(
        self: Any, verbosity: Any = None, include_path: Any = None, *args: Any, **kwargs: Any
    ) -> None:
        theirs = include_path if isinstance(include_path, list | tuple) else [include_path]
        latest_last = reversed(dict.fromkeys(reversed(_registered)))
        initialise(self, verbosity, [*latest_last, *filter(None, theirs)], *args, **kwargs)

    return wrapper


def write_tasks(
    *datasets: Source | Mapping[str, Source], prefix: str = "rewardbox", **options: Any
) -> Path:
    """Write the YAML files into the user's cache, and return their folder."""
    if not re.fullmatch(r"[A-Za-z]\w*", prefix):
        raise ValueError(f"prefix must be one word, not {prefix!r}")
    scoring = ("workers", "isolation", "starts_in_reasoning")
    scorer = {name: options.pop(name) for name in scoring if name in options}
    # Mistakes should show now, not after the model has loaded.
    RewardFunction(None, Scorer(**scorer), **options)
    sources = {name: name for name in list_environments()}
    for dataset in datasets:
        named = dataset if isinstance(dataset, Mapping) else {"": dataset}
        for name, source in named.items():
            load_tasks(source, **options).valid()
            path = Path(source).expanduser().resolve()
            place = str(path if path.exists() and source not in list_environments() else source)
            name = re.sub(r"\W+", "_", name or Path(path.name.removesuffix(".gz")).stem).lower()
            if sources.setdefault(name, place) != place:
                raise ValueError(f"two tasks would be called {prefix}_{name}: give {source} a name")
    base = Path(__file__).with_name("base.yaml").read_text()
    base = base.replace("metric: rewardbox_", f"metric: {prefix}_")
    files = {}
    for name, source in sources.items():
        settings = json.dumps(
            {"source": source, "overrides": options, "scorer": scorer, "prefix": prefix}
        )
        kwargs = json.dumps({"rewardbox": settings})  # JSON is YAML too, and safely quoted
        files[f"{prefix}_{name}.yaml"] = f"task: {prefix}_{name}\ndataset_kwargs: {kwargs}\n{base}"

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "rewardbox/lm_eval" / hashlib.sha256(repr(files).encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        partial = folder / f"{name}.{os.getpid()}"  # other ranks may be reading the same folder
        partial.write_text(content, "utf-8")
        partial.replace(folder / name)
    return folder
