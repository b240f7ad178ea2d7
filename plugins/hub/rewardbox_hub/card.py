"""The dataset card. It quotes nothing from a task or a result, whose text may be hostile."""

MARK = "<!-- Written by rewardbox. Remove this line to keep your own edits. -->"

_TASKS = """
## Tasks

`tasks.jsonl` has one task in each row: its `task_id`, its `prompt`, and the whole `environment` as
JSON. That includes the tests and any reference solution, so train on `prompt` alone.

```python
from rewardbox_hub import load_environment_from_hub

tasks = load_environment_from_hub("{repo_id}")
```
"""
_RESULTS = """
## Results

Each file in `results/` is one evaluation, with a row for each task: `model_name`, `env_name`,
`evaluated_at`, and the mean `score` of `total` completions, leaving out the `unscored` ones.
"""
_CONFIG = "- config_name: {name}\n  data_files:\n  - split: train\n    path: {path}\n"


def card(repo_id: str, *, tasks: bool, results: bool) -> str:
    configs = _CONFIG.format(name="default", path="tasks.jsonl") if tasks else ""
    if results:
        configs += _CONFIG.format(name="results" if tasks else "default", path="results/*.jsonl")
    return (
        f"---\ntags:\n- rewardbox\n- reinforcement-learning\nconfigs:\n{configs}---\n"
        f"{MARK}\n\n# {repo_id}\n"
        + (_TASKS.format(repo_id=repo_id) if tasks else "")
        + (_RESULTS if results else "")
    )
