"""`Scorer(mode="daytona")`: a pool in each of a few Daytona sandboxes."""
