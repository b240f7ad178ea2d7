"""Loads every kind and every format."""

from rewardbox import registry

for group in ("kinds", "formats"):
    for name in registry.names(group):
        registry.load(group, name)
