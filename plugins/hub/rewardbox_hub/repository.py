"""One dataset repository on the Hub."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rewardbox.plugin import require
from rewardbox_hub.card import MARK, card

FORMAT_VERSION = 1
TASKS_FILE = "tasks.jsonl"
RESULTS_FOLDER = "results/"

_CARD_FILE = "README.md"


class Repository:
    def __init__(self, repo_id: str, revision: str | None, token: str | None) -> None:
        self._hub = require("huggingface_hub", extra="hub")
        self._api = self._hub.HfApi(endpoint=os.environ.get("HF_ENDPOINT"), token=token)
        self._id, self._revision = repo_id, revision
        self._files: set[str] = set()
        self._head: str | None = None

    def open_for_writing(self, *, private: bool) -> None:
        """Create the repository and the branch if need be, and note what they hold."""
        api = self._api
        self._id = api.create_repo(
            self._id, repo_type="dataset", private=private, exist_ok=True
        ).repo_id
        if private and not api.dataset_info(self._id).private:
            raise ValueError(
                f"{self._id} exists and is public. Make it private, or choose another."
            )
        if self._revision not in (None, "main"):
            api.create_branch(self._id, branch=self._revision, repo_type="dataset", exist_ok=True)
        info = api.dataset_info(self._id, revision=self._revision)
        self._head, self._files = info.sha, {file.rfilename for file in info.siblings or []}

    def has(self, name: str) -> bool:
        return name in self._files

    def download(self, name: str) -> Path | None:
        revision = self._head or self._revision
        errors = require("huggingface_hub.utils", extra="hub")
        try:
            return Path(
                self._api.hf_hub_download(self._id, name, repo_type="dataset", revision=revision)
            )
        except errors.LocalEntryNotFoundError:
            raise  # the Hub was out of reach, so the file may well be there
        except errors.EntryNotFoundError:
            return None

    def commit(self, name: str, rows: Iterable[Mapping[str, Any]], *, merged: bool = False) -> str:
        """Write one file and the card, and return the commit's hash.

        Args:
            name: The file.
            rows: Its content.
            merged: The rows include earlier ones, so fail if someone else has pushed meanwhile.
        """
        lines = (json.dumps({"version": FORMAT_VERSION, **row}) + "\n" for row in rows)
        contents = {name: "".join(lines)}
        existing = self.download(_CARD_FILE) if self.has(_CARD_FILE) else None
        if existing is None or MARK.encode() in existing.read_bytes():
            files = {name, *self._files}
            has_results = any(file.startswith(RESULTS_FOLDER) for file in files)
            contents[_CARD_FILE] = card(self._id, tasks=TASKS_FILE in files, results=has_results)
        commit = self._api.create_commit(
            self._id,
            [self._hub.CommitOperationAdd(path, text.encode()) for path, text in contents.items()],
            commit_message=f"Write {name}",
            repo_type="dataset",
            revision=self._revision,
            parent_commit=self._head if merged else None,
        )
        return str(commit.oid)
