"""SWE-bench Verified, as far as `rewardbox prepare` has made it ready on this machine."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.agreement.known_answers import Known, Source
from benchmarks.agreement.patches.published import published_patches
from rewardbox import InvalidTask, TaskSet, load_tasks
from rewardbox_envs.repository import cache

REPOSITORY = "lblankl/SWE-MiniSandbox"
ROWS = "dataset/SWE-bench/SWE-bench_Verified/data/test-00000-of-00001.parquet"


def prepared(path: Path) -> TaskSet:
    tasks = load_tasks(path)
    loaded = [name for name in tasks if not isinstance(tasks.find(name), InvalidTask)]
    entries = {name: cache.read_entry(tasks[name].cache_key) for name in loaded}
    return tasks.select([name for name, entry in entries.items() if entry and entry.proof])


def real_and_harmless(tasks: TaskSet) -> Iterator[Known]:
    for name in tasks:
        yield Known(name, tasks[name].reference, True)
        path = next(iter(tasks[name].as_similarity.before_code))
        yield Known(name, f"--- a/{path}\n+++ b/{path}\n@@ -0,0 +1 @@\n+# A comment.\n", False)


def of_models(tasks: TaskSet) -> Iterator[Known]:
    for found in sorted(published_patches()):
        if found.instance_id in tasks:
            label = f"{found.instance_id} by {found.source}"
            yield Known(label, found.patch, found.resolved, tasks[found.instance_id])


SOURCES = [
    Source("SWE-bench-real", REPOSITORY, ROWS, real_and_harmless, prepared),
    Source("SWE-bench-models", REPOSITORY, ROWS, of_models, prepared),
]
