"""A language whose every build prints something else, and one whose tool no machine has."""

from rewardbox_envs.languages import Language

STAMP = Language(
    name="stamp",
    file="main.txt",
    tools=("cat",),
    compile='if grep -qx ok "$1"; then echo ok; else date +%s%N; fi > stamp',
    run="cat stamp",
    example="ok",
)

ABSENT = Language(
    name="absent",
    file="main.txt",
    tools=("no-such-compiler",),
    install="apt install absent",
    compile="no-such-compiler",
    run="./main",
    example="",
)
