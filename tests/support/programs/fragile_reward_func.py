from rewardbox_openrlhf import make_openrlhf_reward_func
from support.fragile import fragile_scorer

reward_func = make_openrlhf_reward_func(None, fragile_scorer())
