import pytest

from rewardbox import load_tasks
from support import write_jsonl
from support.repository import FILES, Project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """It has links, and a cache of its own. Preparing it needs a package index."""
    folder = tmp_path_factory.mktemp("project")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REWARDBOX_REPOSITORIES", str(folder / "cache"))
        patch.setenv("UV_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "uv"))
        project = Project(folder / "tally")
        (folder / "outside").mkdir()
        (folder / "outside/canary.py").write_text("SECRET = 1\n")
        (project.folder / "src/linked").symlink_to(folder / "outside")
        (project.folder / "src/canary.py").symlink_to(folder / "outside/canary.py")
        project.commit(FILES)
        yield project


@pytest.fixture(scope="module")
def task(project):
    rows = write_jsonl(project.folder.parent / "rows.jsonl", [project.row()])
    assert project.prepare(rows) == 0
    return load_tasks(rows)["tally-1"]
