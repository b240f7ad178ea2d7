"""A file for ms-swift's `--external_plugins`. It also scripts the engine, and notes the rewards.

`script.json` gives each prompt its rollouts, each of which is a list of replies.
"""

import json
from pathlib import Path

from swift.infer_engine import TransformersEngine
from swift.infer_engine.protocol import (
    ChatCompletionResponse,
    ChatCompletionResponseChoice,
    ChatMessage,
    UsageInfo,
)
from swift.rlhf_trainers import GRPOTrainer

from rewardbox_swift import register_with_swift

register_with_swift(log_dir="log")

SCRIPT = json.loads(Path("script.json").read_text())
rollouts = {}
compute_rewards = GRPOTrainer._compute_rewards_per_func


def respond(engine, request):
    first = next(message["content"] for message in request.messages if message["role"] == "user")
    prompt = max((prompt for prompt in SCRIPT if first.startswith(prompt)), key=len)
    if request.uuid not in rollouts:
        rollouts[request.uuid] = SCRIPT[prompt].pop(0)
    text = rollouts[request.uuid].pop(0)
    tokens = [*engine.tokenizer.encode(text), engine.tokenizer.eos_token_id]
    choice = ChatCompletionResponseChoice(0, ChatMessage("assistant", text), "stop", None, tokens)
    return ChatCompletionResponse("scripted", [choice], UsageInfo(1, len(tokens), 1 + len(tokens)))


def infer(engine, requests, *_, **__):
    return [respond(engine, request) for request in requests]


def note_rewards(trainer, samples):
    rewards = compute_rewards(trainer, samples)
    with open("rollouts.jsonl", "a") as file:
        for sample, [reward] in zip(samples, rewards.tolist(), strict=True):
            said = [message["content"] for message in sample.messages if message["role"] == "user"]
            print(json.dumps({"said": said, "reward": reward}), file=file)
    return rewards


TransformersEngine.infer = infer
GRPOTrainer._compute_rewards_per_func = note_rewards
