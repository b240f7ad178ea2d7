"""The real SDK, against a stand-in on loopback."""

import asyncio
import sys
import time
import types

import pytest

from deepgym import AsyncDeepGym, load_environment
from rewardbox import AccessDenied, Scorer
from support import ADD, PROGRAMS, RIGHT, on_loopback, run
from support.contract import outcomes
from support.daytona_stand_in import Daytona

pytestmark = pytest.mark.framework


@pytest.fixture
def cloud(tmp_path, monkeypatch):
    state = {"folder": tmp_path, "created": [], "deleted": [], "refusals": {}}
    with on_loopback(Daytona, **state) as url:
        monkeypatch.setenv("DAYTONA_V2_API_URL", url)
        monkeypatch.setenv("DAYTONA_API_KEY", "good")
        yield types.SimpleNamespace(**state)
    assert sorted(box["id"] for box in state["created"]) == sorted(state["deleted"])


def test_the_contract(cloud, local_outcomes):
    assert outcomes(mode="daytona", workers=1) == local_outcomes
    assert len(cloud.created) == 3  # one for each scorer, and each is used many times
    for box in cloud.created:
        assert box["network_policy"]["block_all"] is True
        assert box["lifecycle_policy"]["on_timeout"] == "delete"


def test_rate_limits_are_waited_out(cloud):
    cloud.refusals |= {"sandboxes": [(429, "LIMIT_EXCEEDED")], "processes": [(429, "RATE_LIMITED")]}
    started = time.monotonic()
    with Scorer(mode="daytona", workers=1) as scorer:
        assert scorer.run(ADD, RIGHT).passed
    assert time.monotonic() - started > 2 and not any(cloud.refusals.values())


def test_a_sandbox_that_fails_is_deleted_and_replaced(cloud):
    with Scorer(mode="daytona", workers=1) as scorer:
        assert scorer.run(ADD, RIGHT).passed
        cloud.refusals["processes"] = [(500, "INTERNAL")]
        assert scorer.run(ADD, RIGHT).passed
        assert (len(cloud.created), len(cloud.deleted)) == (2, 1)


def test_a_program_that_never_closes_leaves_no_sandbox(cloud):
    done = run(sys.executable, PROGRAMS / "on_daytona.py")
    assert "passed" in done.stdout and "ZeroDivisionError" in done.stderr
    assert len(cloud.deleted) == 1


def test_a_wrong_or_missing_key(cloud, monkeypatch):
    with pytest.raises(AccessDenied, match="refused"), Scorer(mode="daytona", api_key="bad") as s:
        s.run(ADD, RIGHT)
    monkeypatch.delenv("DAYTONA_API_KEY")
    with pytest.raises(AccessDenied, match="DAYTONA_API_KEY"):
        Scorer(mode="daytona")


def test_through_the_drop_in(cloud):
    client = AsyncDeepGym(mode="daytona")

    async def score_all():
        envs = map(load_environment, ["coin_change", "two_sum", "climbing_stairs"])
        return await asyncio.gather(*(client.run(env, env.reference_solution) for env in envs))

    with client.scorer:
        assert [result.score for result in asyncio.run(score_all())] == [1, 1, 1]
