"""The child that carries out plans. Read `child`, `replay`, `lowering` and `simulator`.

`surveying` and `traits` follow a plan without data, and `estimate` says how long it would take.
"""
