"""Tasks that an agent does step by step, in a folder of its own."""
