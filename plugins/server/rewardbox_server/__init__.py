"""Scoring as a service. `rewardbox serve` runs it, and `Scorer(api_url=...)` uses it."""

from rewardbox_server.client import EnvClient
from rewardbox_server.messages import ClientConfig, Rollout, ServerError

__all__ = ["ClientConfig", "EnvClient", "Rollout", "ServerError"]
