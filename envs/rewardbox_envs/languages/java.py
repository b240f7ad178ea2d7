"""What Java's tools must be told about a source: the name of its file, and the class to run."""

import re

from rewardbox_envs.languages.tokens import COMMENT, JAVA_TEXT_BLOCK, QUOTED

RUNTIME_FILES = (
    "conf",
    "release",
    "lib/modules",
    "lib/server",
    "lib/security",
    "lib/ct.sym",
    "lib/*.cfg",
    "lib/*.dat",
    "lib/*.jar",
    "lib/*.properties",
)

_NAME = r"[\w$]{1,60}+"
# Comments and literals come first, so that nothing in them is taken for code.
_TOKEN = re.compile(
    f"{COMMENT}|{JAVA_TEXT_BLOCK}|{QUOTED}"
    r"|\bpackage\s++(?P<package>[\w.]{1,200}+)\s*+;"
    r"|(?P<public>\bpublic\b)"
    rf"|(?<![\w$.])(?:class|interface|enum|record)\s++(?P<type>{_NAME})(?!\s*+[=;,)])"
    r"|(?P<main>\bvoid\s++main\s*+\()(?P<arguments>[^)]{0,40}\bString\b)?"
    r"|(?P<brace>[{}])"
)
_DEEPEST_MAIN = 8


def variables(source: str) -> dict[str, str]:
    """The public class, which names the file, and the class that has `main`.

    >>> variables("class A {} public class B { static class C { static void main(String[] x) {} }}")
    {'PUBLIC_CLASS': 'B', 'MAIN_CLASS': 'B$C'}
    """
    package = public = declared = ""
    is_public = False
    scopes: list[str] = []  # a class's name, or "" for any other block
    mains: list[tuple[bool, str]] = []
    for token in _TOKEN.finditer(source):
        if token["package"]:
            package = token["package"] + "."
        elif token["public"]:
            is_public = True
        elif token["type"]:
            declared = token["type"]
            if is_public and not scopes:
                public = public or declared
        elif token["main"] and 0 < len(scopes) <= _DEEPEST_MAIN and all(scopes):
            mains.append((bool(token["arguments"]), "$".join(scopes)))
        elif token["brace"] == "{":
            scopes.append(declared)
            declared = ""
        elif token["brace"]:
            del scopes[-1:]
            is_public = False
    # Of several, the usual form wins, and then the class that a judge would run.
    _, main = max(mains, key=lambda m: (m[0], m[1] == public, m[1] == "Main"), default=(0, "Main"))
    return {"PUBLIC_CLASS": public or "Main", "MAIN_CLASS": package + main}
