"""`python -m rewardbox`, for where the command is not on the path."""

from rewardbox.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
