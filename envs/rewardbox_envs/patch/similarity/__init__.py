"""How like the real change an edit is. Read `metrics` first: the other modules serve it."""
