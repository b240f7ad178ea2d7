"""`Scorer(mode="ray")`: a pool on each node of a Ray cluster."""
