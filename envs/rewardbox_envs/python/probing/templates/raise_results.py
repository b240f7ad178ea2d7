def _raise_results(name):
    """Make the reference's function raise what it would return."""
    function = globals()[name]

    def tell(*args, **kwargs):
        globals()[name] = function  # for its calls to itself
        try:
            raise ValueError(f"<<{function(*args, **kwargs)!r}>>")
        finally:
            globals()[name] = tell

    globals()[name] = tell
