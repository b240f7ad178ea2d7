"""What both stand-ins for vLLM share: a real model that holds the weights, and scripted text.

$SCRIPT_FOLDER holds `script.json`, which maps each task's prompt to its rollouts. A rollout is a
list of replies, one for each turn. The weights that arrive and the replies that leave are noted
in `engine-*.jsonl` there.
"""

import collections
import json
import os
from pathlib import Path

import torch
import transformers

# Those of vLLM's `SamplingParams` that the two trainers set.
SAMPLING_PARAMETERS = {
    *("temperature", "top_p", "top_k", "repetition_penalty", "seed", "logprobs"),
    *("max_tokens", "min_tokens", "ignore_eos", "skip_special_tokens"),
}
START_OF_REPLY = "<|im_start|>assistant\n"


def check_sampling_parameters(names):
    if unknown := set(names) - SAMPLING_PARAMETERS:
        raise TypeError(f"unexpected sampling parameters: {sorted(unknown)}")


class ScriptedModel:
    def __init__(self, path, max_model_len):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(path)
        load = transformers.AutoModelForCausalLM.from_pretrained
        self._model = load(path, dtype=torch.bfloat16).eval()
        self._max_model_len = max_model_len
        self._folder = Path(os.environ["SCRIPT_FOLDER"])
        self._script = json.loads((self._folder / "script.json").read_text())
        self._rollouts_begun = collections.Counter()
        self._asleep = set()

    @property
    def is_sleeping(self):
        return bool(self._asleep)

    def sleep(self):
        self._asleep = {"weights", "kv_cache"}

    def wake_up(self, tags=None):
        self._asleep -= set(tags or self._asleep)

    def load_weights(self, weights):
        if "weights" in self._asleep:
            raise RuntimeError("weights were sent to an engine that has freed their memory")
        for name, new in weights:
            old = self._model.get_parameter(name)
            if old.shape != new.shape:
                raise ValueError(f"{name} has the shape {old.shape}, and not {new.shape}")
            self._note(weight=name, moved=not torch.equal(old, new.to(old.dtype)))
            old.data.copy_(new)

    def generate(self, prompt_ids, max_tokens):
        """The reply's tokens, which end with the end-of-turn token unless `max_tokens` cut them."""
        if self._asleep:
            raise RuntimeError(f"the engine cannot generate without its {min(self._asleep)}")
        room = self._max_model_len - len(prompt_ids)
        if min(room, max_tokens) < 1:
            raise ValueError(f"a prompt of {len(prompt_ids)} tokens leaves no room for a reply")
        reply = self._next_reply(self.tokenizer.decode(prompt_ids)) + self.tokenizer.eos_token
        return self.tokenizer.encode(reply, add_special_tokens=False)[: min(room, max_tokens)]

    @torch.no_grad()
    def log_probabilities(self, prompt_ids, reply_ids):
        tokens = torch.tensor([prompt_ids + reply_ids[:-1]])
        logits = self._model(tokens, logits_to_keep=len(reply_ids)).logits[0].float()
        return logits.log_softmax(-1)[range(len(reply_ids)), reply_ids].tolist()

    def _next_reply(self, chat):
        opening, *turns, unwritten = chat.split(START_OF_REPLY)
        assert not unwritten, "the prompt does not end where a reply starts"
        [task] = [prompt for prompt in self._script if prompt.strip() in opening]
        rollouts = self._script[task]
        if turns:
            first = turns[0].partition(self.tokenizer.eos_token)[0]
            rollout = next(replies for replies in rollouts if replies[0] == first)
        else:
            rollout = rollouts[self._rollouts_begun[task] % len(rollouts)]
            self._rollouts_begun[task] += 1
            self._note(task=task, rollout=rollouts.index(rollout))
        return rollout[len(turns)]

    def _note(self, **event):
        with (self._folder / f"engine-{os.getpid()}.jsonl").open("a") as notes:
            notes.write(json.dumps(event) + "\n")
