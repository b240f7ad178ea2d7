"""Patterns for the tokens of C's family. None needs its end, so no text is read twice."""

NAME = r"[A-Za-z_$][\w$]*+"
COMMENT = r"//.*+|/\*(?>[^*]++|\*(?!/))*+(?:\*/)?"
STRING = r'"(?>[^"\\\n]++|\\[\s\S])*+"?'
CHARACTER = r"'(?>[^'\\\n]++|\\.)*+'?"
QUOTED = f"{STRING}|{CHARACTER}"
JAVA_TEXT_BLOCK = r'"""(?>[^"\\]++|\\[\s\S]|"(?!""))*+(?:""")?'
JAVASCRIPT_TEMPLATE = r"`(?>[^`\\]++|\\[\s\S])*+`?"
