"""An answer that is checked by test code."""
