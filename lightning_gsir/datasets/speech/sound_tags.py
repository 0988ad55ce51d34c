"""What captions hold that nobody says: `[Music]`, `(sizzling)`, `♪ lyrics ♪`, and `>>` for a new speaker."""

import re

_SOUNDS = r"music|applau|laugh|chuckl|sigh|cough|inaudible|whirr|beep|音楽|拍手|笑"
_IN_BRACKETS = r"\[[^\[\]]{0,80}\]|［[^［］]{0,80}］"
_NAMED_SOUND = rf"[(（*](?=[^()（）*]{{0,40}}(?:{_SOUNDS}))[^()（）*]{{1,60}}[)）*]"
_SUNG = r"^[♪♫♬][^♪♫♬]*$|[♪♫♬]+[^♪♫♬]{0,200}[♪♫♬]+|[♪♫♬🎵🎶]"
_TAG = re.compile(rf"{_SUNG}|{_IN_BRACKETS}|{_NAMED_SOUND}|>>+", re.IGNORECASE)
_ONLY_AN_ASIDE = re.compile(r"-? ?[(（*][^()（）*\d]{1,60}[)）*]\.?")  # amid words it may be "(about two cups)"


def without_sound_tags(text: str) -> str:
    """On one line, and empty if no word is left."""
    said = " ".join(_TAG.sub(" ", text.strip()).split())
    return said if any(map(str.isalnum, said)) and not _ONLY_AN_ASIDE.fullmatch(said) else ""
