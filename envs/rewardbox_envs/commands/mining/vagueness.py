"""Telling whether a message says what a commit changes."""

import re
from collections.abc import Iterable

from rewardbox_envs.commands.mining.links import LINK

# These would be as true of any other commit. `add` and `remove` are not among them.
_EMPTY_WORDS = frozenset(
    """
    a an the this that these some more few other all any and or of for to in on at with from by
    it its is are be was now again also see per as up
    fix bugfix hotfix correct solve resolve close address patch debug try apply
    update change modify modification adjust tweak revise edit rework rewrite refine polish
    improve improvement enhance optimize optimise optimization optimisation
    refactor clean cleanup tidy format reformat lint style
    minor small little mini quick simple misc various wip todo init tmp temp final
    bug issue problem error err typo mistake nit
    code file function fn impl implement implementation kernel op operator operation stuff thing
    test ut unit ci pr commit review comment suggestion feedback chore feat perf performance
    """.split()
)
_ENDINGS = ("s", "es", "d", "ed", "ing")
# A tag such as `[attention]`, or a scope such as `fix(attention):`, says where and not what.
_TAG = re.compile(r"(?<!\w)\[[^\[\]\n]*+\]|【[^【】\n]*+】|^\w++\([^()\n]*+\)!?:|#\d+", re.M)
_WORD = re.compile(r"[^\W_]+")


def is_vague(message: str, paths: Iterable[str] = ()) -> bool:
    """Whether it has only words that fit any commit, and the names of the files that change.

    >>> is_vague("[ops] Fixed rmsnorm bugs, see #12", ["ops/rms_norm.py"])
    True
    >>> is_vague("Fix rmsnorm's mask", ["ops/rms_norm.py"])
    False
    """
    names = {name for path in paths for name in _names_in(path)}
    words = _WORD.findall(_TAG.sub(" ", LINK.sub(" ", message)).lower())
    return all(_stems(word) & _EMPTY_WORDS or _stems(word) & names for word in words)


def _names_in(path: str) -> set[str]:
    """A message may write `rms_norm` as two words or as one."""
    words = _WORD.findall(path.lower())
    return {"".join(words[at : at + count]) for at in range(len(words)) for count in (1, 2, 3)}


def _stems(word: str) -> set[str]:
    stems = {word.removesuffix(ending) for ending in _ENDINGS}
    return {word, *stems, re.sub("ing$", "e", word)}
