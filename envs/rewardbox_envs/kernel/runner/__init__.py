"""The child that carries out plans. Read `child`, `replay`, `lowering` and `simulator`."""
