"""A small Kattis package."""

DOUBLE = "print(2 * int(input()))\n"
PACKAGE = {
    "problem.yaml": "name: Double\n",
    "problem_statement/problem.en.tex": "Double $n$.\n",
    "data/sample/1.in": "1\n",
    "data/sample/1.ans": "2\n",
    "data/secret/01.in": "4\n",
    "data/secret/01.ans": "8\n",
    "data/secret/large/02.in": "50\n",
    "data/secret/large/02.ans": "100\n",
    "submissions/accepted/double.py": DOUBLE,
    "submissions/wrong_answer/square.py": "print(int(input()) ** 2)\n",
}


def write_package(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode(errors="surrogateescape"))
    return folder
