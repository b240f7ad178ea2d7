"""How each language makes one program of an answer and its tests."""
