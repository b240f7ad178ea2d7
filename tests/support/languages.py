"""Small programs in each built-in language."""

import shutil

import pytest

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


def doubler(language, body="", top=""):
    """A reply with a program that prints twice its input, if `body` lets it."""
    source = _FRAMES[language].replace("TOP", top).replace("BODY", body)
    return f"```{language}\n{source}\n```"


def require_tools(language):
    for tool in known_languages()[language].tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")
