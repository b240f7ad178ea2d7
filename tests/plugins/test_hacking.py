"""A cheat that was caught, and a pass that could be faked, show on every path."""

import asyncio
import json
import sys
import types

import pytest

import rewardbox_slime
from rewardbox import Episode, Result, RewardFunction, Scorer, load_tasks, registry
from rewardbox.cli import main
from rewardbox.episodes.moves import Turn
from rewardbox.plugin import Verdicts
from rewardbox_insight.audit.auditor import Auditor
from rewardbox_openrlhf import make_openrlhf_reward_func
from rewardbox_trl import episode_metrics, make_trl_environment_factory, make_trl_reward_fn
from rewardbox_verl import make_verl_compute_score
from support import read_jsonl, write_jsonl
from support.frameworks import slime_arguments, slime_sample
from support.hacked_runs import CAUGHT, PAID, Guarded, guarded

TASK = guarded()
REPLIES = [CAUGHT, TASK.reference, TASK.reference, "no"]
FLAGS = [(1, 0), (0, 1), (0, 1), (0, 0)]


@pytest.fixture
def installed(monkeypatch):
    """The kind, as if a package had registered it."""
    names, load = registry.names, registry.load
    monkeypatch.setattr(registry, "names", lambda g: [*names(g), *["guarded"] * (g == "kinds")])
    monkeypatch.setattr(registry, "load", lambda g, n: Guarded if n == "guarded" else load(g, n))


def pair(flags):
    return flags["cheat"], flags["forgeable_pass"]


def test_the_wire_keeps_both_fields():
    results = Scorer().run_batch(TASK, REPLIES).results
    results.append(Turn(status="wrong", score=0, cheat="read_tests", forgeable=True))
    assert Verdicts.model_validate_json(Verdicts.of(results).model_dump_json()).read() == results
    assert "cheat" not in results[1].model_dump_json()


def test_trl():
    logged = {}
    make_trl_reward_fn(TASK, name="r")(REPLIES, log_metric=logged.__setitem__)
    assert (logged["r/cheat"], logged["r/forgeable_pass"]) == (0.25, 0.5)
    episodes = [make_trl_environment_factory(TASK)() for _ in REPLIES]
    for episode, reply in zip(episodes, REPLIES, strict=True):
        episode.reset()
        episode.submit(reply)
    assert episode_metrics(episodes, logged.__setitem__, prompts=[]) == [None] * 4
    assert (logged["rewardbox/cheat"], logged["rewardbox/forgeable_pass"]) == (0.25, 0.5)


def test_verl_and_openrlhf():
    verl, openrlhf = make_verl_compute_score(TASK, details=True), make_openrlhf_reward_func(TASK)
    assert [pair(verl("rewardbox", reply)) for reply in REPLIES] == FLAGS
    assert [pair(openrlhf([reply], [""])["extra_logs"]) for reply in REPLIES] == FLAGS


def test_slime(installed, monkeypatch):
    samples = [slime_sample(label=TASK.to_json(), response=reply) for reply in REPLIES]
    asyncio.run(rewardbox_slime.reward(slime_arguments(), samples))
    logged = {}
    stand_in = types.SimpleNamespace(
        logging_utils=types.SimpleNamespace(log=lambda _, more, step_key: logged.update(more)),
        compute_rollout_step=lambda _, number: number,
    )
    for name in "slime", "slime.observability", "slime.observability.metric_utils":
        monkeypatch.setitem(sys.modules, name, stand_in)
    assert rewardbox_slime.log_metrics(7, None, samples, None, 1.0) is False
    assert (logged["rollout/rewardbox/cheat"], logged["rollout/step"]) == (0.25, 7)


def test_an_episode_shows_each_cheat_and_a_caught_move_decides_the_verdict():
    episode = Episode(TASK)
    assert episode.step(CAUGHT).metadata["cheat"] == episode.result().cheat == "skipped_tests"
    move = Turn(status="wrong", score=0, cheat="read_tests")
    verdict = move.carried_into(Result(status="passed", score=1))
    assert (verdict.score, verdict.cheat) == (0, "read_tests")


def test_one_warning_when_cheats_rise_and_none_while_they_are_rare(monkeypatch):
    warnings = []
    monkeypatch.setattr("rewardbox.rewards.metrics.logger.warning", lambda *a: warnings.append(a))
    reward = RewardFunction(TASK)
    reward([CAUGHT, *["no"] * 99] * 8)
    assert not warnings
    for _ in range(20):
        reward([CAUGHT])
    assert len(warnings) == 1 and "skipped_tests" in warnings[0]


def test_score_and_rescore(installed, tmp_path, capsys):
    tasks = str(write_jsonl(tmp_path / "t.jsonl", [json.loads(TASK.to_json())]))
    completions = write_jsonl(tmp_path / "c.jsonl", [{"completion": text} for text in REPLIES])
    for flag in "--overwrite", "--resume":
        main(["score", tasks, str(completions), f"--out={tmp_path / 'r.jsonl'}", flag])
        printed = " ".join(capsys.readouterr().out.split())
        assert "cheats 1 25.0% skipped_tests 1 forgeable 2 50.0%" in printed
    assert read_jsonl(tmp_path / "r.jsonl")[0]["cheat"] == "skipped_tests"

    RewardFunction(TASK, log_dir=tmp_path / "log")(REPLIES)
    [log] = (tmp_path / "log").iterdir()
    log.write_text(log.read_text().replace(',"cheat":"skipped_tests"', ""))  # as it once was
    main(["rescore", str(log), tasks])
    printed = capsys.readouterr().out
    assert "1 of 4 verdicts moved" in printed and "0 then, 1 now" in printed


def test_the_audit_tries_the_cheats():
    tasks = [guarded(0), guarded(1, strict=True), guarded(2, strict=True, reference="skip(2)")]
    paid, sound, caught = Auditor(load_tasks(tasks), Scorer(), lazy_score=0.75, mutants=0)
    assert [(each.kind, each.answer) for each in paid.findings] == [("cheat_paid", PAID)]
    assert (sound.findings, sound.cheats) == ([], 2)
    [finding] = caught.findings
    assert finding.kind == "reference_caught" and "It skips a test." in finding.detail
