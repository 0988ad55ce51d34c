"""The models that read speech: `narrated` as words, and the others as rows."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from language_models import FOLDER, SIZES
from tiny import plain_trainer, tiny_options

from lightning_gsir import NarratedGenerator, ProcedureData, Recipe, SegmentData, UserError, Utterance, load
from lightning_gsir.datasets.corpus import write_corpus
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.features.speech_cues import CUE_WIDTH
from lightning_gsir.features.speech_rows import TIMELINE_WIDTH, in_shares
from lightning_gsir.modules.checkpoint import Checkpoint
from lightning_gsir.modules.generator.consensus import agreement
from lightning_gsir.modules.generator.narrated.language_model import LanguageModel
from lightning_gsir.modules.generator.narrated.prompts import Prompter
from lightning_gsir.runs.folder import Run


def narrated(demo, folder, pictures=False, edit=lambda recipe: None):
    """The demo kitchen, with each step said aloud in its middle."""
    recipes = open_corpus(demo).recipes
    for recipe in recipes:
        said = [(f"Now {step.text}", step.start + 1.1, max(step.end - 1.1, step.start + 1.1)) for step in recipe.steps]
        recipe.speech = [Utterance(text=text, start=start, end=end) for text, start, end in said]
        recipe.changes, recipe.graph = [], None
        if not pictures:
            recipe.video = recipe.features = None
        edit(recipe)
    write_corpus(recipes, folder)
    return folder


@pytest.mark.parametrize("kind", SIZES)
def test_decoding_with_a_cache_gives_the_likelihood_that_training_does(kind):
    model = LanguageModel(str(FOLDER / kind), adapter_rank=0, dropout=0.0).eval()
    prompts = [model.embed(model.encode(text)) for text in ("cut", "now fry the leek in a lot of hot oil please")]
    rows, sentences = torch.tensor([1, 0, 1]), torch.tensor([[50, 60], [70, 80], [90, 60]])
    with torch.no_grad():
        alone = [model.summed_loss([prompts[row]], [own]) for row, own in zip(rows, sentences.tolist(), strict=True)]
        together = model.summed_loss([prompts[row] for row in rows], sentences.tolist())
        cache = model.begin(prompts, model.read(prompts), room=4)
        logits = [model.advance(torch.tensor([model.start] * 2), cache)[rows]]
        cache = cache.select(rows)
        logits += [model.advance(tokens, cache) for tokens in sentences.T]
    targets = torch.nn.functional.pad(sentences, (0, 1), value=model.end)
    stepwise = -torch.stack(logits, 1).log_softmax(2).gather(2, targets[..., None]).sum((1, 2))
    torch.testing.assert_close(stepwise, torch.stack(alone), rtol=1e-5, atol=1e-4)
    torch.testing.assert_close(together, sum(alone))


def words_of(recipe, window=100, likeness=None):
    prompts = Prompter(str.split, {"leek": 2.0, "soup": 1.0}, window, context=2)(recipe, likeness)
    return [" ".join(prompt.tokens) for prompt in prompts], [prompt.shortened for prompt in prompts]


def test_a_prompt_has_the_neighbours_and_the_topic_and_no_answer():
    speech = [{"text": "A fine soup today.", "step": 0}, {"text": "Cut the leek.", "step": 1}]
    recipe = Recipe(id="secret", title="secret", steps=[{"text": "secret"}] * 2, speech=speech)
    assert words_of(recipe)[0] == [
        "step 1 of 2 about: leek soup now: A fine soup today. after: Cut the",
        "step 2 of 2 about: leek soup before: soup today. now: Cut the leek.",
    ]


@given(st.permutations(range(5)))
def test_the_lists_order_is_never_shown(order):
    names, likeness = np.array(["oil", "leeks", "salt", "egg", "rice"]), np.array([[0.1, 0.2, 0.5, 0.4, 0.3]])
    recipe = Recipe(id="a", ingredients=list(names[order]), steps=[{}], speech=[{"text": "Cut a leek."}])
    assert words_of(recipe, likeness=likeness[:, order])[0] == [
        "step 1 of 1 now: Cut a leek. heard: leeks seen: salt, egg, rice others: oil"
    ]


def test_long_speech_loses_its_chat_first():
    recipe = Recipe(id="a", steps=[{}], speech=[{"text": "So there we are. " * 50 + "Cut the leek."}])
    [prompt], [shortened] = words_of(recipe, window=20)
    assert shortened and len(prompt.split()) <= 20 and prompt.endswith("Cut the leek.")


def test_a_sentence_does_not_agree_with_itself():
    odd, usual = ("rare", "quince"), ("cut", "it")
    scores = agreement([odd, usual, usual], lambda gram: 9.0 if "quince" in gram else 1.0)
    assert scores == pytest.approx([0, 2, 2])  # a cosine of 1 for each of two lengths of n-gram


@pytest.mark.parametrize(("kind", "rank"), [("t5", 0), ("gpt2", 4)])
def test_it_learns_and_a_checkpoint_holds_only_what_was_trained(lightning, small_demo, tmp_path, kind, rank):
    data = ProcedureData(narrated(small_demo, tmp_path / "said"), speech_encoder=None, batch_size=4)
    model = NarratedGenerator(data.spec, str(FOLDER / kind), rank, samples=0, beams=2, learning_rate=0.02)
    trainer = plain_trainer(limit_val_batches=0, enable_checkpointing=False, max_epochs=2)
    data.setup("fit")
    batch = data.collate(data.splits["val"], training=True)
    before = model.loss(batch)
    trainer.fit(model, data)
    assert model.loss(batch) < before
    trainer.save_checkpoint("run.ckpt")
    kept = [name for name in Checkpoint.read("run.ckpt").weights if name.startswith("language_model.")]
    assert kept and all(("lora" in name) == bool(rank) and "shared" not in name for name in kept)
    predicted = load("run.ckpt").predict(data.splits["test"])
    assert predicted == sorted(plain_trainer().predict(model, data)[0], key=lambda recipe: recipe.id)
    assert all(step.text and step.ingredients is not None for step in predicted[0].steps)


def test_speech_past_the_window_is_counted_aloud(lightning, small_demo, tmp_path):
    def ramble(recipe):
        recipe.speech[0].text += " So there we are." * 100

    said = narrated(small_demo, tmp_path / "said", edit=ramble)
    assert lightning("fit", *tiny_options("narrated"), "--data.path", said).err.count("more speech than fits") > 1


def test_a_language_that_the_model_cannot_spell_is_refused(lightning, small_demo, tmp_path):
    def japanese(recipe):
        for step in recipe.steps:
            step.text = "玉葱を切る"

    said = narrated(small_demo, tmp_path / "said", edit=japanese)
    assert "cannot spell" in lightning("fit", *tiny_options("narrated"), "--data.path", said, code=2).err


@pytest.mark.parametrize("pictures", [False, True])
@pytest.mark.parametrize(("config", "width"), [("segmenter", TIMELINE_WIDTH + CUE_WIDTH), ("structure_aware", 384)])
def test_other_models_take_speech_as_rows(lightning, small_demo, tmp_path, config, width, pictures):
    said = narrated(small_demo, tmp_path / "said", pictures)
    scores = lightning("fit", *tiny_options(config), "--data.path", said, "--run_dir", "run", "--json").json
    spec = load("run").spec
    assert spec.hears and spec.sees == pictures and spec.speech_width == width
    assert lightning("test", "--run_dir", "run", "--json").json.items() <= scores.items()
    lines = (Run(tmp_path / "run").path / "predictions.jsonl").read_text().splitlines()
    assert all(json.loads(line)["speech"] for line in lines)  # for a generator that is run on found steps
    assert "has none" in lightning("test", "--run_dir", "run", "--data.path", small_demo, code=2).err


def test_each_steps_rows_are_of_its_own_speech(small_demo, tmp_path):
    def by_step(recipe):
        recipe.speech = [Utterance(text=step.text, step=index) for index, step in enumerate(recipe.steps)]

    data = ProcedureData(narrated(small_demo, tmp_path / "said", edit=by_step))
    data.setup("fit")
    batch = data.collate(data.splits["train"], training=True)
    assert set(batch.clip_lengths) == {1}
    alike = (batch.pictures @ batch.pictures.T > 0.999).numpy()
    assert (alike == np.equal.outer(batch.sentences, batch.sentences)).all()


@given(st.integers(1, 30), st.integers(1, 30))
def test_no_phrase_is_left_out_of_a_clip(phrases, rows):
    shares = in_shares(np.eye(phrases), rows)
    assert shares.any(0).all() and shares.sum(1) == pytest.approx(np.ones(rows))


@pytest.mark.parametrize("place", [lambda i, step: {"step": i}, lambda i, step: {"start": step.start, "end": step.end}])
def test_a_step_finder_refuses_speech_that_is_cut_by_the_steps(small_demo, tmp_path, place):
    def cut(recipe):
        recipe.speech = [Utterance(text=step.text, **place(i, step)) for i, step in enumerate(recipe.steps)]

    said = narrated(small_demo, tmp_path / "said", pictures=True, edit=cut)
    with pytest.raises(UserError, match="cut by its true steps"):
        _ = SegmentData(said).spec
    assert not SegmentData(said, speech="none").spec.hears


def test_transcripts_of_the_training_videos_alone_are_refused(small_demo, tmp_path):
    def only_training(recipe):
        recipe.speech = recipe.speech * (recipe.split == "train")

    with pytest.raises(UserError, match="none in its test split"):
        _ = ProcedureData(narrated(small_demo, tmp_path / "said", edit=only_training)).spec
