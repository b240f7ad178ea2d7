"""Calls between a task's code and the answer, which live in different processes.

Read `link` first. Through `codec`, the types in `values` cross as copies, and other `objects` as a
`handle`.
"""
