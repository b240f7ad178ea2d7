"""The task families, the dataset formats and the built-in tasks."""
