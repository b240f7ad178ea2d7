"""A warm parent at work: it forks children and holds them to their limits. Start with `parent`."""
