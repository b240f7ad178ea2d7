"""The marks that chat templates put around reasoning, tools and turns.

Trainers often decode without special tokens. Of the marks of gpt-oss and of a turn's header, that
leaves only the words, such as `assistantfinal`, so those are here too.

| Opens | Closes | What lies between |
|---|---|---|
| `thinks` | `thought` | Reasoning, and all that gpt-oss has outside its final channel |
| `calls` | `called` | A tool call |
| `shows` | `shown` | A tool's output |
| `yields`, `listens` | `speaks`, `resumes` | The turns of others. Each second kind is a bare word |
| `answers` | `answered` | What the model offers as its answer |
| `stops` | | Another document |
"""

import re

# DeepSeek spells its tokens with a wide bar and a low block.
_BAR, _GAP = "\uff5c", "\u2581"


def _deepseek(*names: str) -> str:
    return f"{_BAR}(?:{'|'.join(names).replace(' ', _GAP)}){_BAR}>"


def _patterns(**kinds: str) -> str:
    return "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items())


# Qwen, DeepSeek and MiniMax M2 have `think`, Seed has `seed:think`, and MiniMax M3 has `mm:think`.
_THOUGHT = r"(?:\w{1,12}:)?think|thinking|thought|reasoning"
_CALL = r"(?:\w{1,12}:)?(?:tool_call|function_calls)"
_OUTPUT = r"tool_(?:response|result|output)"
_ENDS_A_TURN = (
    "im_end|im_start|eot_id|eom_id|end|return|call|start|user|observation|start_header_id"
    "|im_user|im_system"
)
_ENDS_A_TEXT = r"endoftext|end_of_text|EOT|file_sep(?:arator)?|repo_name|fim_[a-z]{3,6}"

# A match's `lastgroup` is its kind. Each pattern has a fixed start, which makes it quick to seek.
_TAGS = "<(?:{})".format(
    _patterns(
        thinks=rf"(?:{_THOUGHT})>|\|channel>thought|\|begin_of_thought\|>"
        r"|\|channel\|>(?:analysis|commentary)(?:<\|message\|>)?",
        thought=rf"/(?:{_THOUGHT})>|channel\|>|\|end_of_thought\|>"
        r"|\|channel\|>final(?: ?<\|constrain\|>\w{1,20})?<\|message\|>",
        calls=rf"\|?{_CALL}>|\|tool_call(?:_start|s_section_begin)\|>"
        rf"|{_deepseek('tool calls begin')}",
        called=rf"/{_CALL}>|tool_call\|>|\|tool_call(?:s_section)?_end\|>"
        rf"|{_deepseek('tool calls end')}",
        shows=rf"\|?{_OUTPUT}>|\|tool_response_start\|>|{_deepseek('tool outputs? begin')}",
        shown=rf"/{_OUTPUT}>|tool_response\|>|\|tool_response_end\|>"
        rf"|{_deepseek('tool outputs? end')}",
        speaks=r"(?:\|im_start\|>|seed:bos>|\|turn>|start_of_turn>)(?:assistant|model)\n?"
        r"|\|start\|>assistant(?=<)|\|assistant\|>|\|im_assistant\|>assistant<\|im_middle\|>"
        rf"|\|start_header_id\|>assistant<\|end_header_id\|>|{_deepseek('Assistant')}",
        yields=rf"\|(?:{_ENDS_A_TURN})\|>|(?:end|start)_of_turn>|turn\|>|\|turn>|seed:[be]os>"
        rf"|/s>|eos>|{_deepseek('end of sentence', 'User')}",
        stops=rf"\|(?:{_ENDS_A_TEXT})\|>|file_sep>|{_deepseek('begin of sentence')}",
        answers=r"(?:answer|solution)>|code>(?=\n)|\|begin_of_box\|>",
        answered=r"/(?:answer|solution|code)>|\|end_of_box\|>",
    )
)
_BRACKETS = r"\[(?:{})".format(
    _patterns(
        thinks=r"THINK\]",
        thought=r"/THINK\]",
        shows=r"TOOL_RESULTS\]",
        shown=r"/TOOL_RESULTS\]",
        yields=r"e~\[",
        answers=r"PYTHON\]",
        answered=r"/PYTHON\]",
    )
)
_KIMI_VL = "\u25c1(?:{})".format(_patterns(thinks="think\u25b7", thought="/think\u25b7"))
_MINIMAX_HEADERS = r"\]~b\](?:{})".format(_patterns(speaks=r"ai\n", yields=r"user|tool"))
_WORDS = "assistant(?:{})".format(
    _patterns(thinks="analysis|commentary| to=", thought="final", resumes=r"\n")
)
_ROLES = r"\n(?:{})".format(_patterns(listens=r"(?:user|tool)(?=\n)", resumes=r"(?:ai|model)\n"))

MARKS = [*map(re.compile, (_TAGS, _BRACKETS, _KIMI_VL, _MINIMAX_HEADERS, _WORDS, _ROLES))]

FIRST_WORD = re.compile(
    _patterns(
        thinks=r"(?:analysis|commentary)(?: to=| (?=[A-Z])|(?![\s_,.:=(\[])(?!\w*+ ?=))",
        thought=r"final(?=[^a-z_ ,.:=(\[]|(?:def|class|import|from) |print\()(?!\w*+ ?=)"
        r"|thought\n",  # nothing is left of the mark with which Gemma ends it
    )
)
"""The name of a channel, where it starts a reply that has lost its special tokens."""

TOOL_TURN = re.compile(r"\s*+(?:user|tool|environment)\n(?!\s*+<tool_response>)")
"""After a call, the bare header of a turn whose output has no tags of its own."""

BARE_ASSISTANT = re.compile(r"assistant\n")
BARE_HEADER = re.compile(r"\s*+(?:assistant|ai|model)\n")

LAST_TOKENS = re.compile(r"(?>(?:<\|?\w++\|>|<\w++:\w++>|\[\|\w++\|\])\s*+)++\Z")
"""Other families have end tokens of their own, but those come in few shapes."""
