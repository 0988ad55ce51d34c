"""Telling what a narrator instructs from what is chat, in English, by rule.

A sentence is split into clauses. One that instructs loses its lead-in: "so now I'm just gonna chop it" is "Chop it."
"""

from collections.abc import Iterator
from itertools import pairwise

from lightning_gsir.text import spoken_english as english
from lightning_gsir.text.foods import foods_in
from lightning_gsir.text.spoken_english import DETERMINER, FILLER, INTENT, OPENER, TIE, any_of, pattern
from lightning_gsir.text.timed_text import Kind, Said, TimedText

_NEW_CLAUSE = pattern(
    rf"(?<= )(?<!(?:{TIE}|{FILLER},?) )(?:{FILLER},? )*(?:"
    r"(?<!\b(?:do|did|have|are|can|would|should) )"
    r"\b(?:i|we|you|they|he|she|let's|because|which|but(?! not)|okay|ok|alright|all right|look at|don't|isn't)\b|'cause"
    r"|\b(?:it|this|that|these|those|there|here|what|my \w+|people)(?:'s|'ll| (?:is|are|was|were|will|would|has|looks"
    r"|smells|tastes|gives|makes|helps|should|came|comes|always|used to|loves?))\b"
    r"|\b(?:hi|hello|hey|thanks|thank you|welcome|please|let me|see you|bye|in goes|some people)\b"
    r"|(?<=\band )(?:once|when|while|after|if)\b|(?<=\b(?:so|now|next|finally|meanwhile),? )(?!to\b))"
)
_CLEAR_VERB = any_of(" ".join(sorted(english.CLEAR_VERBS - english.NOUNS_TOO | {"put"})))
_UNPUNCTUATED_ORDER = pattern(  # "... nice and thin heat the oil"
    rf"(?<=[^,] )(?=(?:then )?{_CLEAR_VERB}(?: in| up| out| with)? {DETERMINER})"
    rf"(?<!(?:{TIE}|{FILLER}|{INTENT}|{any_of('or can could would never us me is it')}|'\w+|ly) )"
)
_VERB = (
    r"(?P<phrase>(?:(?!apply|only|really|actually|usually|probably|definitely)\w{3,}ly )?(?P<verb>[\p{L}-]+)\b(?!'))"
)
_LED = pattern(english.LEAD_IN + _VERB)
_IMPERATIVE = pattern(rf"(?:^|, |\b(?:and|then|now|just) )(?:{FILLER},? )*(?P<by>(?:start|begin|finish) by )?{_VERB}")
_ADVICE = pattern(rf"(?:\byou (?:can|could|may|might)|^don't|^do not|^never) (?:{FILLER} )*{_VERB}")
_TOLD = pattern(  # "In goes the salt", "The onions are fried in oil"
    r"\bin (?:goes?|with)\b|(?<!\b(?:we|i|you|let's) )\b(?:goes|go) (?:\w+ )?(?:in|into|on|onto|over)\b|\btime for\b"
    r"|\b(?:needs|has) to \w+|\b(?:should|must) \w+ for\b"
    r"|^comes? (?:the|some|a)\b|^in(?:to)? .* (?:it goes|they go)\b|\bgets an? \w+ \w+ing of\b"
    r"|\b(?:is|are|gets?) (?:then |now |\w+ly )?(?!suppos|call|us|pack|load)\w+ed "
    r"(?:in|into|with|to|on|for|over|until)\b"
)
_NOT_MEANT = pattern(rf"n't\b|{any_of('not never would could might was used_to')}")
_REACH = 30  # characters before a verb, within which such a word is about it
_QUESTION = pattern(r"(?:do|does|did|have|are|is(?! go)|can|should|would|why|what|how|who|where)\b.*\?$")
_CONDITION = pattern(rf"{any_of('if when once as what how because while before after until why where')} $")
_OBJECT = pattern(rf" (?:(?:in|up|off|out|on|over|down|together) )?(?:{DETERMINER}|\d|with\b)")
_STATEMENT = pattern(any_of("is was makes takes helps gives keeps can will would always"))
_NO_OBJECT = pattern(rf" {any_of('of is are was were has have will would can')}")
_NO_VERB = pattern(rf"{english.NO_ACTION}|{FILLER}|{TIE}|{OPENER}|.*(?:ed|s|ing)|\w\w?")
_AMOUNTS = pattern(rf"(?:{english.MEASURE}|\d++|\b\w+(?:ed|ly)\b|[\W_])*+")
_UNKNOWN_DOING = pattern(  # a rare verb, or one that was misheard
    rf"(?:i'm|i am|we're|we are) (?:just )?"
    rf"(?!hav|us|show|lov|eat|buy|grow|shar|mak|do|miss|enjoy|try|go)\w+ing {DETERMINER}"
)
_OPENING = pattern(rf"{OPENER}(?: \S+){{1,11}}")
_FILLERS = pattern(rf"^(?:{FILLER}[,.]? ?)*")
_LOOSE_END = pattern(rf"(?r)(?:[\s,.!?;:-]|{any_of('and so then now okay ok alright all_right but guys a the or')})+$")


def english_clauses(transcript: TimedText) -> list[Said]:
    """Every clause of the transcript, in order."""
    said: list[Said] = []
    begun = False
    for first, last in transcript.sentences():
        opening: tuple[int, str] | None = None
        for start, end in _clauses(transcript.text, first, last):
            clause = " ".join(transcript.text[start:end].split())
            announces = not begun and english.ANNOUNCEMENT.search(clause)
            order = None if announces or _QUESTION.match(_FILLERS.sub("", clause)) else _instruction(clause)
            if not order and said and said[-1].kind is Kind.INSTRUCTION:
                order = _further_ingredient(clause)
            if order and not english.GREETING.search(order):
                if opening:  # "When it boils, | we add the pasta"
                    said.pop()
                    start, order = opening[0], f"{opening[1]}, {order[0].lower()}{order[1:]}"
                text = _LOOSE_END.sub("", order)
                said.append(transcript.said(start, end, Kind.INSTRUCTION, f"{text[:1].upper()}{text[1:]}."))
                begun, opening = True, None
            elif announces or english.GREETING.search(clause):
                said.append(transcript.said(start, end, Kind.GREETING))
                opening = None
            else:
                said.append(transcript.said(start, end, Kind.REMARK if _is_concrete(clause) else Kind.CHAT))
                opening = (start, words) if (words := _opening(clause)) else None
    return said


def _clauses(text: str, first: int, last: int) -> Iterator[tuple[int, int]]:
    sentence = text[first:last].replace("\n", " ")
    starts = {found.start() for starter in (_NEW_CLAUSE, _UNPUNCTUATED_ORDER) for found in starter.finditer(sentence)}
    for start, end in pairwise(sorted({0, len(sentence), *starts})):
        yield first + start, first + start + len(sentence[start:end].rstrip())


def _instruction(clause: str) -> str | None:
    """The clause from its verb on, after any opening such as "In a bowl". Advice keeps its "you can" or "don't"."""
    bare = _FILLERS.sub("", clause)
    if (advice := _ADVICE.search(bare)) and advice["verb"].lower() in english.CLEAR_VERBS:
        return bare if _opening(bare[: advice.start()]) else bare[advice.start() :]
    candidates = [found for start in (_LED, _IMPERATIVE) for found in start.finditer(clause, overlapped=True)]
    for found in sorted(candidates, key=lambda found: found.start("phrase")):
        before, word, rest = clause[: found.start()], found["verb"].lower(), clause[found.end() :]
        led = found.re is _LED or bool(found["by"])
        doing = _OBJECT.match(rest) and foods_in(rest) and not _STATEMENT.search(rest)  # "Now adding the salt"
        verb = english.OF_ING_FORM.get(word, word) if led or doing else word
        if _is_order(verb, rest, led) and not _NOT_MEANT.search(before[-_REACH:]) and not _CONDITION.search(before):
            order = clause[found.start("phrase") : found.start("verb")] + verb + rest
            return f"{opening}, {order}" if (opening := _opening(before)) else order
    told = _TOLD.search(bare) or (_UNKNOWN_DOING.match(bare) and foods_in(bare))
    if told and _is_concrete(bare) and not _NOT_MEANT.search(bare) and not english.IDIOM.match(bare):
        return f"next {bare}" if bare.lower().startswith("come") else bare
    return None


def _is_order(verb: str, rest: str, led: bool) -> bool:
    """`led` says that words such as "we'll" come first, so that it is surely a verb."""
    if english.IDIOM.match(verb + rest) or _NO_OBJECT.match(rest):
        return False
    if verb in english.CLEAR_VERBS:
        return led or verb not in english.NOUNS_TOO or bool(_OBJECT.match(rest))
    if verb in ("make", "do", "try", "create"):  # with a food alone, they name the dish
        return bool(english.TOOL.search(rest)) or (rest.startswith((" the ", " a well")) and _is_concrete(rest))
    if verb in english.VAGUE_VERBS:
        return _is_concrete(rest)
    return not _NO_VERB.fullmatch(verb) and bool(_OBJECT.match(rest)) and led and _is_concrete(rest)  # "spatchcock"


def _is_concrete(text: str) -> bool:
    return bool(english.TOOL.search(text) or foods_in(text))


def _further_ingredient(clause: str) -> str | None:
    """What follows "Add the flour", as in "And a pinch of salt"."""
    bare = _FILLERS.sub("", clause)
    foods = foods_in(bare)
    edges = [0, *(edge for food in foods for edge in (food.start, food.end)), len(bare)]
    others = (bare[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return bare if foods and all(map(_AMOUNTS.fullmatch, others)) else None


def _opening(text: str) -> str | None:
    words = _LOOSE_END.sub("", _FILLERS.sub("", text))
    return words if _OPENING.fullmatch(words) else None
