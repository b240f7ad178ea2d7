"""A function that is called with data."""
