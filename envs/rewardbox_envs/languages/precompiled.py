"""Whether a C++ source may take `bits/stdc++.h` precompiled."""

import re

# Standard headers may come in any order. A macro or a pragma could change what they mean.
_STARTS_WITH_THE_HEADER = re.compile(
    r"""(?>
        \s++
        | //[^\n\\]*+\n
        | /\*(?>[^*\\]|\*(?!/))*+\*/
        | \#[ \t]*+include[ \t]*+<(?:[a-z_]++|(?:assert|math|stdio|stdlib|string)\.h)>
    )*+\#[ \t]*+include[ \t]*+[<"]bits/stdc\+\+\.h[>"]""",
    re.X | re.A,
)


def variables(source: str) -> dict[str, str]:
    """`PRECOMPILED` is set if the source asks for that header before it does anything else.

    >>> variables("// Sum.\\n#include <bits/stdc++.h>"), variables("#include <cstdio>")
    ({'PRECOMPILED': 'yes'}, {})
    """
    return {"PRECOMPILED": "yes"} if _STARTS_WITH_THE_HEADER.match(source) else {}
