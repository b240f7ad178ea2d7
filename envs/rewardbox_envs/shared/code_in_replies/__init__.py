"""Finding the Python in a reply. Start with `blocks`."""
