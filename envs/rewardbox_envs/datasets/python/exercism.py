"""An exercise of Exercism's Python track, as its repository and Aider's benchmarks lay it out."""

from pathlib import Path
from typing import Any

from rewardbox.authoring import FolderFormat, open_text, parse_json
from rewardbox_envs.datasets import conventions
from rewardbox_envs.shared import syntax

_CONFIG = ".meta/config.json"
_WORDS = ("introduction.md", "instructions.md", "instructions.append.md")


def _fields(folder: Path) -> dict[str, Any]:
    def read(name: str) -> str:
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"{_CONFIG} names {name!r:.60}, which lies outside the exercise")
        with open_text(folder / name) as file:
            return file.read()

    try:
        files = parse_json(read(_CONFIG))["files"]
        stub_name, test_name = files["solution"][0], files["test"][0]
    except (LookupError, TypeError):
        raise ValueError(f"{_CONFIG} must list the files of the solution and the test") from None
    if not stub_name.endswith(".py") or len(files["solution"]) > 1:
        raise ValueError(f"the answer must be one Python file, and is {files['solution']!r:.80}")
    example_name = next(iter(files.get("example") or files.get("exemplar") or []), None)
    stub, reference = read(stub_name), read(example_name) if example_name else None
    others = {path.name: read(path.name) for path in sorted(folder.glob("*.py"))}
    others = {name: text for name, text in others.items() if name not in (stub_name, test_name)}
    # The rest are for the tests, and may hold what they expect.
    needed = _imported_files([stub, reference or ""], others)
    words = [read(f".docs/{name}").strip() for name in _WORDS if (folder / ".docs" / name).exists()]
    fields = {
        "kind": "asserts",
        "task": "\n\n".join(
            [*words, f"Complete `{stub_name}`:", f"```python\n{stub.strip()}\n```"]
        ),
        "module_name": Path(stub_name).stem,
        "tests": read(test_name),
        "reference": reference,
        "extra_files": {name: others[name] for name in others if name in needed},
        "hidden_files": {name: others[name] for name in others if name not in needed},
    }
    return conventions.EXERCISM.applied_to(fields)


def _imported_files(sources: list[str], files: dict[str, str]) -> set[str]:
    """The names of those files that the sources import, directly or through each other."""
    found: set[str] = set()
    unread = list(sources)
    while unread:
        for module in syntax.imported_modules(unread.pop()):
            name = f"{module}.py"
            if name in files and name not in found:
                found.add(name)
                unread.append(files[name])
    return found


FORMAT = FolderFormat(_CONFIG, _fields)
