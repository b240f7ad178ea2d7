"""The translation between verl's calls and a rewardbox reward function."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rewardbox import Result, RewardFunction, Scorer, TaskSpec
from rewardbox.authoring import Once
from rewardbox.plugin import (
    Found,
    NeutralRewards,
    is_stored_task,
    is_surely_ours,
    reward_from_config,
    status_flags,
)
from rewardbox_verl.shared_ledger import SharedLedger

Score = float | dict[str, float]

# Where `SubmitTool` leaves an episode's result, which verl passes on in `extra_info`.
EPISODE_RESULT = "rewardbox_result"

# Never delegated: our own source, and the code that verl's default scorer would run unconfined.
_CODE_SOURCES = {"rewardbox", "apps", "codecontests", "codeforces", "taco"}
# What verl adds to `extra_info` for each rollout. It says nothing about the task.
_ROLLOUT_KEYS = {"num_turns", "rollout_reward_scores", "tool_rewards", "turn_scores", "raw_prompt"}
_ROLLOUT_KEYS |= {"global_steps", "min_global_steps", "max_global_steps"}
_ROLLOUT_KEYS |= {"tools_kwargs", EPISODE_RESULT}
_REWARD_MODEL_KEYWORDS = {"reward_router_address", "reward_model_tokenizer"}

_ready = Once["ComputeScore"]()


def make_verl_compute_score(
    env: TaskSpec = None,
    scorer: Scorer | None = None,
    *,
    details: bool = False,
    delegate: bool | None = None,
    **options: Any,
) -> "ComputeScore":
    """Make a function for verl's `custom_reward_function`. Its `.batch` suits the `batch` manager.

    Args:
        env: One task; a set, from which `extra_info["task_id"]` or `ground_truth` picks; or `None`,
            when `ground_truth` or `extra_info` holds the task.
        scorer: Where and how to score. By default, locally.
        details: Return a dict with `score`, `acc` and a flag for each status, not just the score.
        delegate: Let verl's default scorer have the data sources that it knows, such as maths. By
            default it does only if `env` is `None`.
        options: As for `RewardFunction`, such as `timeout=`, `log_dir=` and `unscored_reward=`.
    """
    return ComputeScore(RewardFunction(env, scorer, **options), details, delegate)


def make_verl_reward_fn(
    env: TaskSpec = None, scorer: Scorer | None = None, **options: Any
) -> "BatchReward":
    """Make a function that scores a dict's `responses`, whose other lists are the rows' columns."""
    return BatchReward(RewardFunction(env, scorer, **options))


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    **reward_kwargs: Any,
) -> Score:
    """The ready function. It returns a dict, unless `reward_kwargs` has `details=false`.

    `reward_kwargs` are the arguments of `make_verl_compute_score`, and those of `Scorer`.
    """
    return _ready_for(reward_kwargs)(data_source, solution_str, ground_truth, extra_info)


def compute_score_batch(
    data_sources: Sequence[str],
    solution_strs: Sequence[str],
    ground_truths: Sequence[Any],
    extra_infos: Sequence[Mapping[str, Any] | None] | None = None,
    **reward_kwargs: Any,
) -> list[Score]:
    """The ready function for the `batch` manager of verl 0.5 to 0.7.0.

    It scores the samples in parallel, and gives what `compute_score` would for each.
    """
    return _ready_for(reward_kwargs).batch(data_sources, solution_strs, ground_truths, extra_infos)


def _ready_for(reward_kwargs: Mapping[str, Any]) -> "ComputeScore":
    settings = {k: _plain(v) for k, v in reward_kwargs.items() if k not in _REWARD_MODEL_KEYWORDS}

    def make() -> ComputeScore:
        details, delegate = settings.pop("details", True), settings.pop("delegate", None)
        return ComputeScore(reward_from_config(settings), details, delegate)

    return _ready.get(repr(sorted(settings.items())), make)


# These are classes because verl's `remote` manager pickles its function.


class ComputeScore:
    def __init__(self, reward: RewardFunction, details: bool, delegate: bool | None) -> None:
        self._reward, self.__name__ = reward, reward.__name__
        self._rows_hold_tasks, self._details = reward.lookup.given is None, details
        self._delegate = self._rows_hold_tasks if delegate is None else delegate
        shared = functools.partial(SharedLedger, reward.__name__)
        self._neutral = NeutralRewards(reward.unscored_reward, make_ledger=shared)

    def __call__(
        self,
        data_source: str,
        solution_str: str,
        ground_truth: Any = None,
        extra_info: Mapping[str, Any] | None = None,
        **others: Any,
    ) -> Score:
        [score] = self.batch([data_source], [solution_str], [ground_truth], [extra_info], **others)
        return score

    def batch(
        self,
        data_sources: Sequence[str],
        solution_strs: Sequence[str],
        ground_truths: Sequence[Any],
        extra_infos: Sequence[Mapping[str, Any] | None] | None = None,
        **others: Any,
    ) -> list[Score]:
        """Score many samples at once, as verl's `batch` manager asks."""
        if unknown := others.keys() - _REWARD_MODEL_KEYWORDS:
            raise TypeError(f"give {min(unknown)} to make_verl_compute_score, not in reward_kwargs")
        samples = _samples(data_sources, solution_strs, ground_truths, extra_infos)

        metrics: dict[int, dict[str, float]] = {}
        ours: dict[int, Found] = {}
        for index, sample in enumerate(samples):
            found = _find_task(self._reward, sample.source, sample.ground_truth, sample.extra_info)
            if self._may_delegate(sample, found) and (verdict := _score_by_default(sample)):
                metrics[index] = verdict
            else:
                ours[index] = found

        tasks, own_samples = list(ours.values()), [samples[index] for index in ours]
        with self._neutral.expect(tasks, [sample.group for sample in own_samples]) as pending:
            results = self._results(own_samples, tasks)
            pending.report([result.score for result in results])
        pending.wait()
        for index, result, score in zip(ours, results, pending.rewards(), strict=True):
            metrics[index] = {"score": score, "acc": float(result.passed), **status_flags(result)}
        in_order = [metrics[index] for index in range(len(samples))]
        return [row if self._details else row["score"] for row in in_order]

    def _may_delegate(self, sample: "_Sample", found: Found) -> bool:
        if is_stored_task(sample.ground_truth):  # whatever source it was exported from
            return False
        has_task = self._rows_hold_tasks and is_surely_ours(found)
        return self._delegate and sample.source not in _CODE_SOURCES and not has_task

    def _results(self, samples: Sequence["_Sample"], tasks: Sequence[Found]) -> list[Result]:
        """An episode has left its result. The other samples are scored now, as one batch."""
        results: dict[int, Result] = {}
        for place, (sample, task) in enumerate(zip(samples, tasks, strict=True)):
            if played := (sample.extra_info or {}).get(EPISODE_RESULT):
                results[place] = Result.model_validate_json(played)
                self._reward.record(task, sample.response, results[place], sample.step)
        if places := [place for place in range(len(samples)) if place not in results]:
            batch = self._reward.run_batch(
                [tasks[place] for place in places],
                [samples[place].response for place in places],
                step=samples[0].step,
                prompts=[(samples[place].extra_info or {}).get("raw_prompt") for place in places],
            )
            results.update(zip(places, batch.results, strict=True))
        return [results[place] for place in range(len(samples))]


class BatchReward:
    def __init__(self, reward: RewardFunction) -> None:
        self._reward, self.__name__ = reward, reward.__name__
        self._neutral = NeutralRewards(reward.unscored_reward, pause=0)

    def __call__(self, batch: Mapping[str, Any]) -> list[float]:
        responses = batch.get("responses", batch.get("completions"))
        if responses is None or isinstance(responses, str):
            raise ValueError(f"the batch needs `responses`, as a list. It has: {', '.join(batch)}")
        tasks, prompts = [], []
        for row in _rows(batch, len(responses)):
            reward_model = row.pop("reward_model", None) or {}
            label = row.pop("ground_truth", reward_model.get("ground_truth"))
            info = dict(row.pop("extra_info", None) or {})
            tasks.append(_find_task(self._reward, row.get("data_source"), label, row | info))
            prompts.append(row.get("prompts", row.get("prompt")))
        with self._neutral.expect(tasks, [hash(repr(prompt)) for prompt in prompts]) as pending:
            pending.report(self._reward.run_batch(tasks, list(responses), prompts=prompts).scores)
        return pending.rewards()


class _Sample(NamedTuple):
    """In the order that verl's default scorer takes."""

    source: str
    response: str
    ground_truth: Any
    extra_info: Mapping[str, Any] | None

    @property
    def step(self) -> Any:
        return (self.extra_info or {}).get("global_steps")

    @property
    def group(self) -> str:
        """verl does not pass on a group's id, so this and the task stand for it."""
        return f"{self.step} {self.source} {(self.extra_info or {}).get('index')}"


def _samples(
    sources: Sequence[str],
    responses: Sequence[str],
    ground_truths: Sequence[Any],
    extra_infos: Sequence[Mapping[str, Any] | None] | None,
) -> list[_Sample]:
    if extra_infos is None:
        extra_infos = [None] * len(responses)
    columns = {"data_sources": sources, "ground_truths": ground_truths, "extra_infos": extra_infos}
    for name, values in columns.items():
        if len(values) != len(responses):
            raise ValueError(f"{name} has {len(values)} items, for {len(responses)} solution_strs")
    rows = zip(sources, responses, ground_truths, extra_infos, strict=True)
    return [_Sample(*row) for row in rows]


def _rows(batch: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    columns = {
        name: values
        for name, values in batch.items()
        if name not in ("responses", "completions")
        if isinstance(values, list | tuple) or getattr(values, "ndim", None)
    }
    for name in columns.keys() & {"ground_truth", "reward_model", "extra_info", "task_id"}:
        if len(columns[name]) != count:
            raise ValueError(f"{name} has {len(columns[name])} items, for {count} responses")
    return [{k: v[i] for k, v in columns.items() if len(v) == count} for i in range(count)]


def _find_task(
    reward: RewardFunction, data_source: object, label: object, extra_info: Mapping[str, Any] | None
) -> Found:
    info = {k: v for k, v in (extra_info or {}).items() if k not in _ROLLOUT_KEYS}
    name = None if info.get("index") is None else f"{data_source}/{info['index']}"
    return reward.lookup.find_label(label, {**info, "data_source": data_source}, name)


def _score_by_default(sample: _Sample) -> dict[str, float] | None:
    """What verl's own scorer says, under our keys, or `None` if it does not know the source."""
    try:
        from verl.utils.reward_score import default_compute_score
    except ImportError:
        return None
    try:
        verdict = default_compute_score(str(sample.source), *sample[1:])
    except NotImplementedError:
        return None
    verdict = verdict if isinstance(verdict, dict) else {"score": verdict}
    score = float(verdict["score"])
    return {"score": score, "acc": float(verdict.get("acc", score)), **status_flags(None)}


def _plain(value: Any) -> Any:
    """Hydra passes lists as its own type."""
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else value
