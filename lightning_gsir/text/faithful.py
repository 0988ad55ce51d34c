"""Whether a rewritten English instruction says what the spoken one said."""

from lightning_gsir.text.foods import foods_in
from lightning_gsir.text.spoken_english import CLEAR_VERBS, OF_ING_FORM, any_of, pattern
from lightning_gsir.text.word_boundaries import WORD

_FREE_WORDS = frozenset("a an the and then it them of to in into on with for add put place".split())
_FACT = pattern(
    r"\d+(?:[.,/]\d+)*|n't|\b(?:cup|(?:tea|table)?spoon|gram|ounce|pound|second|minute|hour|degree)s?\b|"
    + any_of(
        """not no never without or if can until before after half quarter one two three four five six seven eight nine
        ten eleven twelve fifteen twenty thirty forty fifty sixty seventy eighty ninety hundred low medium high off"""
    )
)


def is_faithful(rewritten: str, spoken: str) -> bool:
    """It may leave words out and add small ones, but keeps the order, and every food, action, amount and condition."""
    ours, theirs = _words(rewritten), _words(spoken)
    remaining = iter(theirs)
    return (
        rewritten.endswith(".")
        and all(word in remaining for word in ours)
        and _facts(rewritten) == _facts(spoken)
        and CLEAR_VERBS.intersection(theirs) <= set(ours)
    )


def _words(text: str) -> list[str]:
    return [OF_ING_FORM.get(word, word) for word in WORD.findall(text.lower()) if word not in _FREE_WORDS]


def _facts(text: str) -> tuple[list[str], set[str]]:
    return _FACT.findall(text.lower()), {text[start:end].lower() for _, start, end in foods_in(text)}
