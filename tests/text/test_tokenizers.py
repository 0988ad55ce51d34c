import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.tokenize import TreebankWordDetokenizer

from lightning_gsir.errors import UserError
from lightning_gsir.modules.generator.consensus import choose_paragraph
from lightning_gsir.modules.generator.copying.pointers import decode_with_pointers, encode_with_pointers
from lightning_gsir.modules.generator.papers.word_vectors import read_word_vectors
from lightning_gsir.text.tokenizers import UNK, Tokenizer

ENGLISH = ["Cut the tomato.", "Fry the tomato, then add 1/2 cup of crème fraîche."]
JAPANESE = ["玉ねぎを刻みます", "フライパンに油を入れます", "玉ねぎを炒めます"]
WORDS, PIECES = Tokenizer.train(ENGLISH), Tokenizer.train(JAPANESE, languages=["ja-JP"])


@pytest.mark.parametrize(("tokenizer", "texts"), [(WORDS, ENGLISH), (PIECES, JAPANESE)])
def test_text_comes_back_through_a_state_of_plain_values(tokenizer, texts):
    restored = Tokenizer(**json.loads(json.dumps(tokenizer.state())))
    assert [restored.decode(tokenizer.encode(text)) for text in texts] == [text.lower() for text in texts]


def test_japanese_is_split_and_rare_words_are_unknown():
    assert len(PIECES.encode(JAPANESE[0])) > 2
    assert [i == UNK for i in Tokenizer.train(ENGLISH, min_count=2).encode("cut the tomato")] == [True, False, False]


@pytest.mark.parametrize("tokenizer", [WORDS, PIECES])
@given(st.text("abc 塩胡椒を.,", max_size=20))
def test_new_tokens_go_to_the_end(tokenizer, text):
    extended = tokenizer.extended([text])
    assert extended.vocabulary[: len(tokenizer)] == tokenizer.vocabulary
    assert UNK not in extended.encode(text)


def test_training_needs_text():
    with pytest.raises(UserError, match="no text"):
        Tokenizer.train(["", " "])


@pytest.mark.parametrize(
    ("tokenizer", "text", "names"),
    [
        (WORDS, "fry the Sea Bass, then add oil.", ["oil", "Sea Bass"]),
        (PIECES, "フライパンに白菜を入れます", ["塩", "白菜"]),
    ],
)
def test_a_name_that_was_never_seen_is_one_pointer(tokenizer, text, names):
    ids = encode_with_pointers(tokenizer, text, names)
    assert ids.count(len(tokenizer) + 1) == 1
    assert decode_with_pointers(tokenizer, ids, names) == text


def test_consensus_prefers_what_the_samples_share_and_does_not_repeat_it():
    first = ["sing", "add salt", "add salt", "add oil", "add salt", "add oil"]
    second = ["add salt", "add oil", "add oil", "add salt", "dance", "add salt"]
    samples = [[tuple(text.split()) for text in step] for step in (first, second)]
    chosen = choose_paragraph(samples, samples, lambda gram: 1.0)
    assert {first[chosen[0]], second[chosen[1]]} == {"add salt", "add oil"}


@given(st.lists(st.lists(st.lists(st.sampled_from("abc"), max_size=6).map(tuple), min_size=3, max_size=3), min_size=1))
def test_consensus_chooses_one_sample_a_step_even_of_empty_ones(samples):
    chosen = choose_paragraph(samples, samples[::-1], len)
    assert len(chosen) == len(samples) and set(chosen) <= {0, 1, 2}


@pytest.mark.parametrize(
    "text", ["cut 1 2\nthe 3 4\n", "\ufeff3 2\r\nCut 1 2\r\n\r\nthe end 9 9\r\nthe\t3 4 \r\nThe 5 6"]
)
def test_word_vectors_are_read_as_people_save_them(tmp_path, text):
    (tmp_path / "glove.txt").write_text(text, newline="")
    vectors = read_word_vectors(tmp_path / "glove.txt", ["the", "cut", "egg"], 2)
    assert {index: vector.tolist() for index, vector in vectors.items()} == {1: [1, 2], 0: [3, 4]}
    assert vectors[0].dtype == np.float32


@pytest.mark.parametrize(
    ("text", "message"), [("x 1\ncut 1 2 3", "line 2"), ("cut 1 nan", "finite"), ("x 1 2", "no word")]
)
def test_unfit_word_vectors_are_refused(tmp_path, text, message):
    (tmp_path / "glove.txt").write_text(text)
    with pytest.raises(UserError, match=message):
        read_word_vectors(tmp_path / "glove.txt", ["cut"], 2)


@given(st.lists(st.sampled_from([*"ab1 .,'-é\t", " ", "Cannot", "gonna", "wanna", "gimme", "gotta", "lemme", "not"])))
def test_words_are_nltks(parts):
    from nltk.tokenize import NLTKWordTokenizer

    assert Tokenizer().split("".join(parts)) == NLTKWordTokenizer().tokenize("".join(parts).lower())


@given(st.lists(st.sampled_from(["add", "2", "can not", "gon na", "wan na", "n't", ",", "(", "é"]), max_size=5))
def test_words_are_joined_as_nltk_joins_them(phrases):
    words = " ".join(phrases).split()
    assert WORDS.join(words) == TreebankWordDetokenizer().detokenize(words)
