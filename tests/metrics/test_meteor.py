import gzip
import random
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lightning_gsir.errors import UserError
from lightning_gsir.metrics.meteor import paraphrases
from lightning_gsir.metrics.meteor.normalise import normalise
from lightning_gsir.metrics.meteor.score import meteor, pair_statistics, score

PHRASES = """
    the|the|a|an|and|of|to|in|into|on top of|over|it|with|add|adding|added|put|place|placed|cut|cuts|chop|chopped|slice
    |mix|blend|stir|combine|fry|fried|boil|boiling|heat|warm|large|big|larger|small|little|a little bit of|some|a lot of
    |many|a few|until|till|as soon as|once|in order to|get rid of|remove|take out|onion|onions|leaf|leaves|knife|knives
    |tomato|tomatoes|egg|eggs|pan|pot|bowl|dish|plate|men|man|children|kids|is|are|was|quickly|rapidly|2|two|350|1/2|1.5
    |1,000|all-purpose|n't|'s|u.s.|etc.|%|-lrb-|minutes|min
"""
PHRASES = [phrase.strip() for phrase in PHRASES.split("|")]


def varied(rng):
    """A sentence or paragraph, and references that are edits of it."""
    reference = rng.choices(PHRASES, k=rng.choice([1, 3, 8, 8, 20, 70]))
    edited = [rng.choice([phrase, phrase, "", rng.choice(PHRASES)]) for phrase in reference]
    cut = rng.randrange(len(edited))
    others = [" ".join(rng.sample(reference, len(reference))) for _ in range(rng.randrange(3))]
    return " ".join(" ".join(edited[cut:] + edited[:cut]).split()), [" ".join(reference), *others]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("java"), reason="Java is not on the path")
def test_equals_the_java_program_on_varied_sentences(monkeypatch):
    from pycocoevalcap.meteor.meteor import Meteor

    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=en -XX:+UseSerialGC -Xms1500m")
    rng = random.Random(0)
    hypotheses, references = zip(*(varied(rng) for _ in range(400)), strict=True)
    corpus, each = Meteor().compute_score(dict(enumerate(references)), {i: [h] for i, h in enumerate(hypotheses)})

    ours = iter(score(pair_statistics([(h, r) for h, own in zip(hypotheses, references, strict=True) for r in own])))
    assert [max(next(ours) for _ in own) for own in references] == pytest.approx(each, abs=1e-9)
    assert meteor(hypotheses, references) == pytest.approx(corpus, abs=1e-9)
    assert len(set(each)) > 200


def test_gives_scores_recorded_from_the_java_program():
    pairs = [
        ("cut an onion", "chop the onions finely"),  # it drops lone inexact matches that have a rival
        ("place chicken in a big pan", "put the chicken into a large pan"),
        ("add salt", "add salt"),
        ("", "mix well"),
    ]
    statistics = pair_statistics([*pairs, ("", ""), ("mix", "")])
    assert score(statistics) == pytest.approx([0, 0.36414857937725026, 1, 0, 0, 0])
    assert score(statistics[:4].sum(axis=0)) == pytest.approx(0.2474588451623917)


def test_refuses_texts_that_match_in_millions_of_ways():
    with pytest.raises(UserError, match="more ways than METEOR's limit"):
        meteor(["stir " * 2000], [["stir " * 2001]])


def test_normalise():
    assert normalise("All-purpose 1/2 1.5 do n't u.s. 玉ねぎ end.") == (
        "all purpose 1 / 2 1.5 do n 't us 玉 ね ぎ end .".split()
    )


phrase = st.lists(st.sampled_from(["a", "é", "abcdefghi"]), min_size=1, max_size=2).map(" ".join)


def hashed(phrase):
    text = f"? {phrase}".encode()
    return paraphrases.SpanHashes(len(text))(text, np.array([2]), np.array([len(text)]))[0]


def write_table(folder, entries):
    (table := folder / "table.gz").write_bytes(gzip.compress("".join(f"0.5\n{a}\n{b}\n" for a, b in entries).encode()))
    return table


def looked_up(table, phrases):
    phrases = sorted(set(phrases), key=hashed)
    found = paraphrases.paraphrases_among(table, np.array([hashed(phrase) for phrase in phrases], np.uint64))
    return [(phrases[a], phrases[b]) for a, b in zip(*found, strict=True)]


@settings(max_examples=20)
@given(st.lists(st.tuples(phrase, phrase), min_size=1, max_size=40), st.lists(phrase, max_size=12), st.integers(1, 200))
def test_the_index_equals_reading_every_entry(tmp_path_factory, entries, wanted, chunk):
    expected = sorted((entry for entry in entries if set(entry) <= set(wanted)), key=lambda entry: hashed(entry[0]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paraphrases, "_CHUNK_BYTES", chunk)
        assert looked_up(write_table(tmp_path_factory.mktemp("table"), entries), wanted) == expected


def test_a_damaged_index_is_made_again_and_a_cache_is_not_needed(tmp_path, monkeypatch):
    monkeypatch.setattr(paraphrases, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(paraphrases, "_index", paraphrases._index.__wrapped__)
    table, expected = write_table(tmp_path, [("big", "large"), ("big", "huge")]), [("big", "large")]
    assert looked_up(table, ["big", "large"]) == expected
    [index] = (tmp_path / "cache").iterdir()
    whole = index.read_bytes()
    for size in 0, 20, len(whole) - 1, len(whole):
        index.write_bytes(whole[:size])
        assert looked_up(table, ["big", "large"]) == expected and index.read_bytes() == whole
    monkeypatch.setattr(paraphrases, "cache_folder", lambda: table)  # a file, in which nothing can be made
    assert looked_up(table, ["big", "large"]) == expected
