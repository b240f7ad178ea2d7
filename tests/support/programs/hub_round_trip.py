"""Push a task to the Hub that `$HF_ENDPOINT` names, load it, and print it."""

import os
import sys

from rewardbox import Environment
from rewardbox_hub import load_environment_from_hub, push_environment_to_hub

assert os.environ["HF_ENDPOINT"].startswith("http://127.0.0.1:")
push_environment_to_hub(Environment.from_json(sys.argv[1]), "org/tasks")
print(load_environment_from_hub("org/tasks").to_json())
