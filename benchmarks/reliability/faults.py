"""Right answers in every language, on a machine that is short of something or sends signals."""

from support.faults import TROUBLES, installed_languages, short_of
from support.languages import COPIED

if __name__ == "__main__":
    languages = [*installed_languages(), COPIED.name]
    print(f"Python, {', '.join(languages)}")
    for what in TROUBLES:
        done = short_of(what, languages)
        print(f"{what}: {done.stdout}", end="", flush=True)
        assert done.returncode == 0, done.stderr[-3000:]
