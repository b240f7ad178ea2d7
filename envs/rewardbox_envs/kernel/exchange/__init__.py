"""What crosses between a judge and its children. Read `wire`, `trials` and `replies`."""
