"""Signs of where steps begin and end that hold for any dish: when the cook instructs, names a food, or moves on."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import regex

from lightning_gsir.schema import Recipe, Utterance
from lightning_gsir.text.foods import foods_in
from lightning_gsir.text.narration import english_clauses
from lightning_gsir.text.spoken_english import any_of, pattern
from lightning_gsir.text.timed_text import Kind, Said, TimedText

_MOVING_ON = pattern(any_of("now next once after meanwhile first finally okay ok alright"))
_WAITING = pattern(any_of("minute minutes hour hours seconds until"))
_BLUR = np.exp(-((np.arange(-5, 6) / 1.5) ** 2) / 2)  # a word's time is known to a second or two
_WORD, _LONGEST_FILLER = regex.compile(r"\w+"), 3  # such short words mostly say nothing of the dish
_NEAR_PHRASES, _USUAL_LIKENESS = 2, 0.4
_KINDS_OF_EVENT, WAVES, _KINDS_OF_WORD, _LIKENESSES = 6, 4, 3, 5
CUE_WIDTH = len(Kind) + _KINDS_OF_EVENT + 1 + _KINDS_OF_WORD + _LIKENESSES + WAVES


def speech_cues(recipe: Recipe, seconds: float, phrases: Sequence[Utterance], vectors: np.ndarray) -> np.ndarray:
    """(whole seconds, CUE_WIDTH), given a unit vector for each phrase. The first cues know only English."""
    rows, transcript = max(math.ceil(seconds), 1), TimedText(recipe.speech)
    of_words = np.zeros((rows, len(Kind) + _KINDS_OF_EVENT))
    if recipe.language.lower().split("-")[0] == "en":
        clauses = english_clauses(transcript)
        kinds = np.reshape([[clause.kind is kind for kind in Kind] for clause in clauses], (-1, len(Kind)))
        events = [_near(times, rows) for times in _events(transcript, clauses)]
        of_words = np.column_stack([while_said(clauses, kinds, rows, 1), *events])
    spoken = while_said(recipe.speech, np.ones((len(recipe.speech), 1)), rows, 1)
    words = np.column_stack([_near(times, rows) / 2 for times in _word_times(recipe.speech)])
    echoes = while_said(phrases, 2 * (_likenesses(vectors.astype(np.float32)) - _USUAL_LIKENESS), rows, 1)
    return np.hstack([of_words, spoken, words, echoes, lateness(rows) / 2], dtype=np.float32)


def while_said(lines: Sequence[Utterance | Said], values: np.ndarray, rows: int, fps: float) -> np.ndarray:
    """For each row, the mean of the (lines, width) values of the lines that are said in it. Zeros in silence."""
    sums, counts = np.zeros((rows, values.shape[1]), np.float32), np.zeros((rows, 1), np.float32)
    for line, own in zip(lines, values, strict=True):
        first = int((line.start or 0) * fps)
        during = slice(first, max(first + 1, round((line.end or 0) * fps)))
        sums[during] += own
        counts[during] += 1
    return sums / counts.clip(min=1)


def lateness(rows: int) -> np.ndarray:
    """Slow waves that tell a row's place in the video."""
    return np.cos(np.pi * np.outer((np.arange(rows) + 0.5) / rows, np.arange(1, WAVES + 1)))


def _events(transcript: TimedText, clauses: list[Said]) -> list[Iterable[float]]:
    instructions = [clause for clause in clauses if clause.kind is Kind.INSTRUCTION]
    foods = [(found.food, transcript.said(found.start, found.end).start) for found in foods_in(transcript.text)]
    words = (said.finditer(transcript.text) for said in (_MOVING_ON, _WAITING))
    return [
        [clause.start for clause in instructions],
        [time for _, time in foods],
        dict(reversed(foods)).values(),  # when each is first named
        [clause.start for clause in instructions if foods_in(clause.text)],
        *([transcript.said(*word.span()).start for word in found] for found in words),
    ]


def _word_times(speech: Sequence[Utterance]) -> list[Iterable[float]]:
    """When any word is said, when a word is said for the first time, and when for the last."""
    timed = []
    for line in speech:
        words, start = _WORD.findall(line.text.lower()), line.start or 0
        pace = ((line.end or start) - start) / max(len(words), 1)
        timed += [(word, start + pace * (place + 0.5)) for place, word in enumerate(words)]
    telling = sorted((pair for pair in timed if len(pair[0]) > _LONGEST_FILLER), key=lambda pair: pair[1])
    return [[time for _, time in timed], dict(reversed(telling)).values(), dict(telling).values()]


def _likenesses(vectors: np.ndarray) -> np.ndarray:
    """How like each phrase is to the whole talk, and to the most alike of those long before, just before, just after
    and long after it. A step begins with something new, and ends with what is not spoken of again.
    """
    whole, likenesses = vectors.sum(0), np.zeros((len(vectors), _LIKENESSES))
    likenesses[:, 0] = vectors @ whole / max(float(np.linalg.norm(whole)), 1e-9)
    for place, vector in enumerate(vectors):
        cosines, first, end = vectors @ vector, max(place - _NEAR_PHRASES, 0), place + 1 + _NEAR_PHRASES
        parts = cosines[:first], cosines[first:place], cosines[place + 1 : end], cosines[end:]
        likenesses[place, 1:] = [part.max(initial=0) for part in parts]
    return likenesses


def _near(times: Iterable[float], rows: int) -> np.ndarray:
    """How many of these times lie around each second, on a log scale."""
    counts, _ = np.histogram(list(times), rows, (0, rows))
    return np.log1p(np.convolve(counts, _BLUR)[len(_BLUR) // 2 :][:rows])
