"""Datasets whose answer is a Python function or class."""
