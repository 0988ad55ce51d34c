"""Telling an English instruction from a name, such as 'Brown the onions' from 'Brown sugar'."""

import re

VERBS = frozenset(
    """add adjust allow arrange assemble bake baste beat blanch blend blitz boil braise break bring broil brush
    caramelise caramelize carve check chill chop clean coat combine cook cool cover crack crush cut decorate deglaze
    dice discard dissolve divide drain drizzle drop fill flip fold freeze fry garnish grate grease grill grind halve
    heat incubate insert keep knead ladle lay leave let lower make marinate mash measure melt microwave mix move peel
    pipette place poach pour preheat prepare press put reduce refrigerate reheat remove repeat return rinse roll saute
    sauté scatter scoop scrape sear season serve set shake shred sieve sift simmer slice soak sprinkle squeeze steam
    stir strain take toss transfer trim turn use wait wash weigh whip whisk wipe wrap""".split()
)
_LEAD_INS = frozenset("first then next now finally meanwhile gently carefully finely slowly lightly roughly".split())
_OPENING_CLAUSE = re.compile(r"^(?:in|on|using|with|when|once|while|after|before|if) [^,]*,")  # "In a bowl, mix"
_OBJECT_STARTS = frozenset("the them it everything both".split())
_NO_VERBS = frozenset("about and at behind for from in meet of on rate share to with".split())


def is_instruction(text: str) -> bool:
    """It starts with a verb of the kitchen, or with any word that takes an object, as in 'Quarter the figs'."""
    text = _OPENING_CLAUSE.sub("", text[:160].lower())
    words = [word for word in re.findall(r"[^\W_]+", text) if word not in _LEAD_INS]
    first, second = [*words, "", ""][:2]
    if first in VERBS:
        return second != "of"  # "Slice of bread"
    return first.isalpha() and first not in _NO_VERBS and second in _OBJECT_STARTS
