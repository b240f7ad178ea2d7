"""A program in any language, which reads standard input and prints its result."""
