"""Datasets of contest problems."""
