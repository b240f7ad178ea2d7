"""Tasks and results on the Hugging Face Hub.

`open_dataset` and `loading_script` serve `load_tasks`, which finds them through an entry point.
"""

from rewardbox_hub.results import push_results_to_hub
from rewardbox_hub.tasks import load_environment_from_hub, push_environment_to_hub

__all__ = ["load_environment_from_hub", "push_environment_to_hub", "push_results_to_hub"]
