"""Have OpenRLHF 0.8's experience maker fetch rewards from the `file` or the `server`, over Ray.

It prints what the experiences log, as JSON. The policy and its generations are scripted.
"""

import contextlib
import json
import sys
import types
from collections import defaultdict
from unittest import mock

import ray
import torch
import transformers

from support import ADD, HALF_RIGHT, REWARDBOX, RIGHT, SMALL_MODEL, run
from support.frameworks import reward_server
from support.ray_cluster import cluster_of

NEED_CUDA = ["models.actor", "models.model", "trainer.ray", "trainer.ray.launcher"]
# An answer in the prompt must earn nothing.
PROMPT = f"Here is one way:\n```python\n{RIGHT}```\nNow write it yourself."
RESPONSES = [RIGHT, HALF_RIGHT, "As you say.", f"```python\n{RIGHT}```"]


class Policy:
    def async_run_method_batch(self, action_mask, **_):
        return ray.put([[torch.zeros(mask.shape) for mask in action_mask]])


def samples(kind, tokenizer):
    """Micro-batches of two, padded on the right."""
    chat = [{"role": "user", "content": PROMPT}]
    prompt = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    for pair in (RESPONSES[:2], RESPONSES[2:]):
        texts = [prompt + response + tokenizer.eos_token for response in pair]
        encoded = tokenizer(texts, padding=True, padding_side="right", return_tensors="pt")
        batch = kind(
            sequences=encoded.input_ids,
            attention_mask=encoded.attention_mask,
            action_mask=encoded.attention_mask[:, 1:].bool(),
            prompts=[prompt] * 2,
            labels=[ADD.to_json()] * 2,
        )
        batch.info = {}
        yield batch


def make_experiences(url):
    sys.modules.update({f"openrlhf.{name}": mock.MagicMock() for name in NEED_CUDA})
    from openrlhf.trainer.ppo_utils import experience_maker
    from openrlhf.utils.remote_rm_utils import RemoteRewardModel

    args = types.SimpleNamespace(
        remote_rm_url=[url],
        micro_rollout_batch_size=3,  # which leaves a call with one sample
        advantage_estimator="group_norm",
        colocate_all_models=False,
        colocate_actor_ref=False,
        use_kl_loss=False,
        ring_attn_size=1,
        ds_tensor_parallel_size=1,
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)
    maker = experience_maker.RemoteExperienceMaker(
        Policy(),
        critic_model_group=None,
        reward_model_group=None,
        initial_model_group=None,
        kl_controller=None,
        strategy=types.SimpleNamespace(args=args),
        tokenizer=tokenizer,
        remote_reward_model=RemoteRewardModel.remote(args, args.remote_rm_url),
    )
    kind = getattr(experience_maker, "Samples", experience_maker.Experience)
    return maker.make_experience(list(samples(kind, tokenizer)))


with cluster_of({"num_cpus": 2}), contextlib.ExitStack() as stack:
    if sys.argv[1] == "file":
        url = run(REWARDBOX, "openrlhf", "path").stdout.strip()
    else:
        url = stack.enter_context(reward_server()).replace("/reward/score", "/reward/batch")
    logged = defaultdict(list)
    for experience in make_experiences(url):
        for name, values in experience.info.items():
            if values is not None:
                logged[name] += values.tolist()
print(json.dumps(logged))
