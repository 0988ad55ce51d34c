import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from lightning_gsir.metrics import coco

text = st.lists(st.sampled_from(["a", "b", "c", "玉"]), max_size=9).map(" ".join)
samples = st.lists(st.tuples(text, st.lists(text, min_size=1, max_size=3)), min_size=1, max_size=6)


@settings(max_examples=150)
@given(samples)
def test_the_scores_equal_pycocoevalcaps(samples):
    ours, theirs = zip(*samples, strict=True)
    numbered = dict(enumerate(theirs)), {i: [own] for i, own in enumerate(ours)}
    assert coco.bleu(ours, theirs) == pytest.approx(Bleu(4).compute_score(*numbered, verbose=0)[0], rel=1e-9, abs=0)
    assert coco.rouge_l(ours, theirs) == pytest.approx(Rouge().compute_score(*numbered)[0])
    has_words = any(map(any, theirs))  # pycocoevalcap fails where no reference has any
    assert coco.cider(ours, theirs) == pytest.approx(Cider().compute_score(*numbered)[1] if has_words else 0)


@given(st.lists(samples, min_size=1, max_size=3))
def test_corpora_that_are_scored_together_do_not_affect_each_other(corpora):
    ours, theirs = zip(*(sample for corpus in corpora for sample in corpus), strict=True)
    together = coco.cider(ours, theirs, np.repeat(np.arange(len(corpora)), [len(corpus) for corpus in corpora]))
    assert together == pytest.approx(np.hstack([coco.cider(*zip(*corpus, strict=True)) for corpus in corpora]))
