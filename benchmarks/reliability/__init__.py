"""Whether scores stay right under abuse."""
