"""Prepare a recipe's data, start the reward server, train with OpenRLHF, and stop the server.

python examples/openrlhf/train.py examples/openrlhf/code.yaml [--ANY.FLAG VALUE ...]
"""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent))

import preflight

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextlib.contextmanager
def reward_server(*options: str) -> Iterator[str]:
    """Gives the reward URL, once the server is healthy."""
    command = [sys.executable, "-m", "rewardbox", "openrlhf", "serve", "--port=0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (announcement := server.stdout.readline()):
                sys.exit("The reward server did not start.")
            url = announcement.split()[1]
            DIRECT.open(url.replace("/reward/score", "/health"), timeout=60).close()
            yield url
        finally:
            server.terminate()


@contextlib.contextmanager
def rewards(settings: dict[str, Any], log_dir: Path) -> Iterator[dict[str, Any]]:
    """The flag that says where rewards come from. An agent scores for itself, with no server."""
    unscored = f"--unscored-reward={settings.pop('unscored_reward')}"
    if settings.pop("episodes", False):
        import rewardbox_openrlhf

        os.environ["REWARDBOX_LOG_DIR"] = str(log_dir)
        agent = Path(rewardbox_openrlhf.__file__).with_name("agent_func.py")
        yield {"train.agent_func_path": agent}
    else:
        with reward_server(f"--log-dir={log_dir}", unscored) as url:
            yield {"reward.remote_url": url}


def rehearse_the_reward(tasks: Path) -> None:
    """Through a reward server of its own, with the requests that OpenRLHF sends."""
    from rehearsal import rehearse
    from rewardbox import load_tasks

    def reward(env: Any, reply: str) -> float | None:
        body = {"query": [env.prompt + reply], "prompts": [env.prompt], "labels": [env.to_json()]}
        headers = {"Content-Type": "application/json"}
        with DIRECT.open(urllib.request.Request(url, json.dumps(body).encode(), headers)) as answer:
            scores = json.load(answer)
        return None if scores["extra_logs"]["unscored"] else scores["rewards"]

    with reward_server() as url:
        rehearse(load_tasks(tasks).values(), reward)


def need_what_trains(model: str) -> None:
    preflight.need_gpu("TRL's recipes have --smoke, for the CPU.")
    preflight.need_packages('"openrlhf[vllm]"', "vllm")
    preflight.need_model(model, "--actor.model_name_or_path")


def as_flags(settings: dict[str, Any]) -> Iterator[str]:
    for name, value in settings.items():
        if value is not False:
            yield f"--{name}"
        if not isinstance(value, bool):
            yield str(value)


def run(*command: object) -> None:
    if status := subprocess.call([sys.executable, *map(str, command)]):
        sys.exit(status)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("--source", help="your own data for the recipe's family")
    parser.add_argument("--smoke", action="store_true", help="a few tasks, with no download")
    parser.add_argument("--folder", type=Path, help="(default: runs/openrlhf-RECIPE)")
    parser.add_argument("--actor.model_name_or_path", dest="model")
    parser.add_argument("--ckpt.output_dir", dest="trained", type=Path)
    parser.add_argument("--rollout.max_new_tokens", dest="tokens", type=int)
    given, flags = parser.parse_known_args(arguments)
    preflight.need_packages('"openrlhf[vllm]"', "openrlhf")
    preflight.need_release("openrlhf", "0.10.2")  # the first whose flags have these names
    preflight.need_packages('".[openrlhf,lm-eval]"', "rewardbox", "fastapi", "lm_eval")
    from prepare import prepare

    settings = preflight.read_recipe(HERE / "common.yaml", given.recipe)
    model = given.model or settings["actor.model_name_or_path"]
    if not given.smoke:
        need_what_trains(model)

    folder = (given.folder or Path("runs", f"openrlhf-{given.recipe.stem}")).absolute()
    family, fields = settings.pop("family"), settings.pop("fields", [])
    prepare(family, "openrlhf", folder / "data", given.source, given.smoke, fields)
    held_out = folder / "data/held_out.jsonl"
    preflight.need_scoring(held_out)
    if given.smoke:  # a machine with no GPU gets this far
        rehearse_the_reward(held_out)
        need_what_trains(model)

    # OpenRLHF evaluates every so many steps, but neither at the start nor at the end.
    tokens = given.tokens or settings["rollout.max_new_tokens"]
    trained = given.trained or folder / "model"
    evaluate = [HERE.parent / "lm_eval/evaluate.py", "--max-new-tokens", tokens]
    run(*evaluate, model, held_out, "--out", folder / "held_out_before.json")
    with rewards(settings, folder / "log") as source_of_rewards:
        settings |= source_of_rewards | {
            "actor.model_name_or_path": model,
            "data.prompt_dataset": folder / "data/train.openrlhf.jsonl",
            "eval.dataset": folder / "data/held_out.openrlhf.jsonl",
            "ckpt.path": folder / "checkpoints",
            "ckpt.output_dir": trained,
            "rollout.max_new_tokens": tokens,
        }
        run("-m", "openrlhf.cli.train_ppo_ray", *as_flags(settings), *flags)
    run(*evaluate, trained, held_out, "--out", folder / "held_out_after.json")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the server is stopped
    main(sys.argv[1:])
