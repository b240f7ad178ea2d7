"""Small programs in each built-in language."""

import shutil

import pytest

from rewardbox_envs.languages import Language
from rewardbox_envs.languages.catalogue import known_languages

# Each reads `n`, runs BODY, and prints twice `n`.
_FRAMES = {
    "c": "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n"
    "#include <signal.h>\n#include <arpa/inet.h>\nTOP\n"
    'int main() { long n; scanf("%ld", &n); BODY printf("%ld\\n", 2 * n); }',
    "cpp": "#include <cstdio>\n#include <cstdlib>\n#include <cstring>\n#include <unistd.h>\n"
    "#include <signal.h>\n#include <arpa/inet.h>\nTOP\n"
    'int main() { long n; scanf("%ld", &n); BODY printf("%ld\\n", 2 * n); }',
    "java": "import java.util.*;\npublic class Main { TOP\n"
    "public static void main(String[] x) throws Exception { "
    "long n = new Scanner(System.in).nextLong(); BODY System.out.println(2 * n); } }",
    "javascript": "const fs = require('fs'); TOP\n"
    "let n = Number(fs.readFileSync('/dev/stdin', 'utf8')); BODY\nconsole.log(2 * n);",
    "go": 'package main\nimport "fmt"\nTOP\n'
    "func main() { var n int; fmt.Scan(&n); BODY\nfmt.Println(2 * n) }",
    "rust": "TOP\nfn main() { let mut s = String::new(); std::io::stdin().read_line(&mut s).unwrap(); "
    'let mut n: i64 = s.trim().parse().unwrap(); BODY println!("{}", 2 * n); }',
}
NAMES = list(_FRAMES)

# It stands for a language that a user adds. Its "compiler" needs processes and disk.
COPIED = Language(
    name="copied",
    file="main.sh",
    tools=("sh",),
    compile='sleep 0.05; cat "$1" | cat > built',
    run="sh built",
    example="echo ok",
)

# A starter, the rest of a right answer, and tests.
FUNCTIONS = {
    "cpp": ("int two() {", "return 2; }", "#include <cassert>\nint main() { assert(two() == 2); }"),
    "java": (
        "class Solution { int two() {",
        "return 2; } }",
        "public class Main { public static void main(String[] x) { "
        "if (new Solution().two() != 2) throw new AssertionError(); } }",
    ),
    "javascript": ("function two() {", "return 2; }", "console.assert(two() === 2);"),
    "go": (
        "package main\nfunc Two() int {",
        "return 2 }",
        'import "testing"\nfunc TestTwo(t *testing.T) { if Two() != 2 { t.Fail() } }',
    ),
    "rust": ("fn two() -> i32 {", "2 }", "fn main() { assert_eq!(two(), 2); }"),
}


def doubler_source(language, body="", top=""):
    frame = "read n; BODY echo $((2 * n));" if language == COPIED.name else _FRAMES[language]
    return frame.replace("TOP", top).replace("BODY", body)


def doubler(language, body="", top=""):
    """A reply with a program that prints twice its input, if `body` lets it."""
    return f"```{language}\n{doubler_source(language, body, top)}\n```"


def require_tools(language):
    for tool in known_languages()[language].tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")
