"""The kinds whose answer is Python, and what they share."""
