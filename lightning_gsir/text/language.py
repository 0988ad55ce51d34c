"""The language of a text, as a BCP 47 tag."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

import pycld2
import regex

from lightning_gsir.schema import Recipe
from lightning_gsir.text.instructions import is_instruction

_WORD = regex.compile(r"[\p{L}\p{M}'’]+")
_LATIN, _HAN = regex.compile(r"\p{Latin}"), regex.compile(r"\p{Han}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}々]")
_OTHER_SCRIPT = regex.compile(r"[^\p{Latin}\p{Common}\p{Inherited}]")
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 200, 300
_FEWEST_WORDS = 3  # for a guess that the detector is not sure of
_WORDS_TO_STAND_ALONE = 8  # a shorter recipe takes the language of the others in its file
_CODES = {name.lower(): code for name, code in pycld2.LANGUAGES}


def stated_language(name: str) -> str | None:
    """The tag for `ja`, `jpn`, `ja_JP` or `Japanese`, or `None` for a word that names no common language."""
    import langcodes

    name = _CODES.get(name.strip().lower(), name.strip().removesuffix("-orig"))  # YouTube's untranslated captions
    if not langcodes.tag_is_valid(name):
        return None
    tag = langcodes.standardize_tag(name)
    # Almost any three letters are some language's code: `old` is Mochi.
    return tag if re.match(r"(?:[a-z]{2}|fil|yue)(?:-|$)", tag) else None


def language_of(texts: Iterable[str]) -> str:
    """English, unless the texts show another language."""
    sample = _sample(texts)
    text = " ".join(sample)
    if (script := _script(text)) in ("ja", "zh"):
        return script
    if script == "latin" and 2 * sum(map(is_instruction, sample)) >= len(sample):
        return "en"  # the detector takes "Add crème fraîche" for French
    if script == "latin":
        text = _OTHER_SCRIPT.sub("", text)
        return _detected(text, bestEffort=len(text.split()) >= _FEWEST_WORDS) or "en"
    # A few words of Cyrillic may fit several languages. `und` is the tag for one that is not known.
    return _detected(text, bestEffort=True) or _detected(text, bestEffort=True, hintLanguage="ru") or "und"


def _detected(text: str, **options: bool | str) -> str | None:
    reliable, _, ((_, code, _, _), *_) = pycld2.detect(text, isPlainText=True, **options)
    if not reliable or code == "un":
        return None
    return code if code == "en" else stated_language(code)


def with_languages(recipes: Sequence[Recipe]) -> list[Recipe]:
    """Each recipe that states no language gets its text's. Short ones are judged together, a script at a time."""
    samples = {i: _sample(_texts(r)) for i, r in enumerate(recipes) if "language" not in r.model_fields_set}
    by_script = defaultdict(list)
    for index, sample in samples.items():
        by_script[_script(" ".join(sample))].append(index)
    if len(by_script["zh"]) < len(by_script["ja"]):  # among Japanese recipes, a few may happen to have no kana
        by_script["ja"] += by_script.pop("zh")
    languages = {}
    for indexes in by_script.values():
        shared = language_of(text for index in indexes for text in samples[index])
        for index in indexes:
            alone = len(" ".join(samples[index]).split()) >= _WORDS_TO_STAND_ALONE
            languages[index] = language_of(samples[index]) if alone else shared
    return [
        recipe if languages.get(index, "en") == "en" else recipe.model_copy(update={"language": languages[index]})
        for index, recipe in enumerate(recipes)
    ]


def languages_of(recipes: Iterable[Recipe]) -> list[str]:
    """Without regions. The recipes that state no language are judged together, and those with no text have none."""
    written = [(recipe, texts) for recipe in recipes if (texts := _texts(recipe)) or recipe.ingredients]
    tags = {recipe.language for recipe, _ in written if "language" in recipe.model_fields_set}
    if unstated := [text for recipe, texts in written if "language" not in recipe.model_fields_set for text in texts]:
        tags.add(language_of(unstated))
    return sorted({re.split("[-_]", tag.lower())[0] for tag in tags})


def language_among(expected: Sequence[str], words: Iterable[str]) -> str:
    """For a few words, which show little but their script: the first `expected` language that is written in it."""
    import langcodes

    def script_of(tag: str) -> str:
        script = langcodes.Language.get(tag).maximize().script if langcodes.tag_is_valid(tag) else "Latn"
        return {"Latn": "latin", "Jpan": "zh", "Hans": "zh", "Hant": "zh"}.get(script or "", "other")

    sample = _sample(words)
    script = _script(" ".join(sample)).replace("ja", "zh")
    return next((tag for tag in expected if not sample or script_of(tag) == script), None) or language_of(sample)


def _texts(recipe: Recipe) -> list[str]:
    """Names of foods count only in other scripts, since English borrows many."""
    steps = [step.text for step in recipe.steps if step.text]
    changes = [f"{change.action} {change.object}" for change in recipe.changes]
    words = [" ".join(line.words) for line in recipe.graph.lines if any(line.words)] if recipe.graph else []
    return steps or changes or words or [name for name in recipe.ingredients if _script(name) != "latin"]


def _sample(texts: Iterable[str]) -> list[str]:
    """Only the words of the first texts. The detector refuses control characters."""
    plain = (" ".join(_WORD.findall(text[:_SAMPLE_CHARACTERS])) for text in texts)
    return list(islice(filter(None, plain), _SAMPLE_TEXTS))


def _script(text: str) -> str:
    """`latin`, `ja`, `zh` or `other`. Kana tell Japanese from Chinese more surely than the detector does."""
    if text.isascii() or 2 * (others := len(_OTHER_SCRIPT.findall(text))) <= len(_LATIN.findall(text)):
        return "latin"
    kana, han = len(_KANA.findall(text)), len(_HAN.findall(text))
    if 2 * (kana + han) < others:
        return "other"
    return "ja" if 20 * kana > han else "zh"
