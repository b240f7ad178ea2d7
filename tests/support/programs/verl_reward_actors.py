"""One group, shared out between two of verl's reward actors on Ray. Prints the rewards."""

import json
import sys

import ray
import transformers
from verl.experimental.reward_loop import RewardLoopWorker

from support import HALF_RIGHT, RIGHT, SMALL_MODEL
from support.fragile import BREAKS
from support.frameworks import verl_batch, verl_config
from support.ray_cluster import cluster_of

function = "reward.custom_reward_function"
config = verl_config(f"{function}.path=pkg://support.fragile", f"{function}.name=compute_score")
tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)
batch = verl_batch(sys.argv[1], [RIGHT, HALF_RIGHT, BREAKS], tokenizer, config)

with cluster_of({"num_cpus": 2}):
    first, second = (ray.remote(RewardLoopWorker).remote(config) for _ in range(2))
    replies = ray.get(first.compute_score_batch.remote(batch[:2]))
    replies += ray.get(second.compute_score_batch.remote(batch[2:]))
print(json.dumps([reply["reward_score"] for reply in replies]))
