import json
import shutil
import subprocess
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from sounds import RATE, LoudnessDetector, ToneRecogniser, said, write_with_tracks

from lightning_gsir import Corpus, Recipe, Step, UserError, open_corpus
from lightning_gsir.features.listening import voice, whisper
from lightning_gsir.features.transcription import model_name, transcribe
from lightning_gsir.pipelines.transcribe import Transcription

CUT, MASH, JAPANESE = [" Cut", " the", " yam."], [" Mash", " it."], ["芋を", "切る。"]
YAM = said(8, {1: CUT, 5: MASH})


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def recogniser(monkeypatch):
    silero, _ = voice._silero()
    monkeypatch.setattr(voice, "_silero", lambda: (silero, LoudnessDetector()))
    monkeypatch.setattr(whisper, "Whisper", (recogniser := ToneRecogniser()).load)
    return recogniser


def video(name, *tracks, **options):
    Path(name).parent.mkdir(exist_ok=True)
    return str(write_with_tracks(Path(name).resolve(), *tracks, **options))


def heard(file, **options):
    return transcribe([Recipe(id="a", video=file)], **options)[0]


def texts(recipe):
    return [line.text for line in recipe.speech]


def long_talk(sentences):
    """No two windows are alike."""
    sound = said(3 * sentences + 1, {3 * number + 0.5: CUT for number in range(sentences)})
    return video("long.mkv", sound * np.linspace(1, 0.8, len(sound)), codec="pcm_s16le")


def test_a_folder_of_videos_becomes_a_corpus_with_speech(lightning, recogniser):
    video("videos/yam.mp4", YAM, late=4), video("videos/芋.mp4", said(3, {1: JAPANESE})), video("videos/mute.mp4")
    result = lightning("transcribe", "videos", "--out", "out", "--json").json
    assert (result["lines"], result["languages"], result["without_speech"]) == (3, {"en": 1, "ja": 1}, ["mute"])
    mute, yam, japanese = open_corpus("out").recipes
    assert (texts(mute), texts(yam), texts(japanese)) == ([], ["Cut the yam.", "Mash it."], ["芋を切る。"])
    assert [time for line in yam.speech for time in (line.start, line.end)] == pytest.approx([5, 6.3, 9, 9.85], abs=0.1)
    assert japanese.language == "ja"
    assert Path(yam.video).is_file()


def test_annotations_and_their_language_are_kept(recogniser, capsys):
    given = Recipe(id="a", video=video("a.mp4", said(3, {1: JAPANESE})), steps=[Step(text="Cut the yam.")], group="x")
    photo = Recipe(id="b", speech=[{"text": "Hello."}])
    first, second = transcribe([given, photo])
    assert first.model_copy(update={"speech": []}) == given
    assert (texts(first), second) == (["芋を切る。"], photo)
    assert "a (ja)" in capsys.readouterr().err


def test_the_language_can_be_given(recogniser):
    file = video("a.mp4", YAM)
    assert heard(file, language="French").language == "fr"
    assert heard(file).language == "en"
    with pytest.raises(UserError, match="'elvish' names no language"):
        heard(file, language="elvish")


def test_no_model_is_loaded_for_a_video_without_a_voice(monkeypatch):
    monkeypatch.setattr(whisper, "Whisper", lambda *_: pytest.fail("it loaded the model"))
    clock = np.arange(4 * RATE) / RATE
    chord = sum(0.2 * np.sin(2 * np.pi * hertz * clock) for hertz in (262, 330, 392))
    hiss = np.random.default_rng(0).normal(0, 0.05, len(clock))
    threads = torch.get_num_threads()
    for number, tracks in enumerate([[], [0 * clock], [chord], [hiss]]):
        assert heard(video(f"{number}.mp4", *tracks)).speech == []
    assert torch.get_num_threads() == threads


def test_of_two_tracks_the_spoken_one_is_taken(recogniser):
    japanese = said(8, {1: JAPANESE, 5: JAPANESE})
    assert texts(heard(video("quiet_first.mp4", 0 * YAM, YAM))) == ["Cut the yam.", "Mash it."]
    dubbed = video("dubbed.mkv", YAM, japanese, default=1, languages=["eng", "jpn"])
    assert texts(heard(dubbed)) == ["芋を切る。"] * 2
    assert texts(heard(dubbed, language="en")) == ["Cut the yam.", "Mash it."]


def test_the_cache_knows_the_content_and_the_model(recogniser):
    first = heard(file := video("a.mp4", YAM))
    assert heard(shutil.copy(file, "copy.mp4"), model="small").speech == first.speech
    assert len(recogniser.batches) == 1
    heard(file, model="base")
    assert recogniser.loads == ["openai/whisper-small", "openai/whisper-base"]
    assert texts(heard(video("a.mp4", said(3, {1: MASH})))) == ["Mash it."]


def test_local_weights_are_known_by_their_content(recogniser):
    Path("base").mkdir()
    for version in ("1", "1", "2"):
        Path("base/config.json").write_text(version)
        heard(video("a.mp4", YAM), model="base")
    assert recogniser.loads == [model_name("base")] * 2 == [str(Path("base").resolve())] * 2


def test_a_long_talk_is_whole_and_goes_on_where_it_was_stopped(recogniser, monkeypatch):
    file, recognise = long_talk(70), recogniser.recognise

    def stopping(*arguments):
        if recogniser.batches:
            raise KeyboardInterrupt
        return recognise(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(recogniser, "recognise", stopping)
        heard(file, device="cpu")
    lines = heard(file, device="cpu").speech
    assert [line.start for line in lines] == pytest.approx([3 * number + 0.5 for number in range(70)], abs=0.1)
    assert sum(map(len, recogniser.batches)) == 6  # windows, none of them twice
    assert max(seconds for batch in recogniser.batches for seconds in batch) <= 30


@pytest.mark.parametrize("fault", [lambda words: words[:6], lambda words: None, lambda words: 40 * words])
def test_a_window_that_is_cut_short_or_runs_away_is_heard_again(recogniser, monkeypatch, fault):
    right = recogniser.words
    monkeypatch.setattr(recogniser, "words", lambda s: fault(right(s)) if len(s) > 12 * RATE else right(s))
    assert texts(heard(long_talk(8))) == ["Cut the yam."] * 8


def test_a_voice_that_cannot_be_made_out_is_reported_each_time(recogniser, monkeypatch, capsys):
    monkeypatch.setattr(recogniser, "words", lambda sound: None)
    file = video("a.mp4", YAM)
    for _ in range(2):
        assert heard(file).speech == []
        assert "could not make out the voice at 1 s, 5 s" in capsys.readouterr().err


def test_the_shares_together_leave_nothing_to_do(recogniser):
    recipes = [Recipe(id=str(start), video=video(f"{start}.mp4", said(5, {start: MASH}))) for start in range(3)]
    transcription = Transcription(Corpus(Path(), recipes), Path("out"))
    for rank, done in enumerate([2, 3]):
        transcription._listen(rank, 2, "cpu")
        assert len(recogniser.batches) == done
    assert list(map(texts, transcription.run())) == [["Mash it."]] * 3
    assert len(recogniser.batches) == 3


def test_a_corpus_may_grow_but_nothing_is_overwritten(lightning, recogniser):
    video("videos/a.mp4", YAM)
    lightning("transcribe", "videos", "--out", "out")
    video("videos/b.mp4", said(3, {1: MASH}))
    assert lightning("transcribe", "videos", "--out", "out", "--json").json["recipes"] == 2
    assert "another corpus" in lightning("transcribe", "videos/a.mp4", "--out", "out", code=2).err
    file = Path("out/recipes.jsonl")
    file.write_text(corrected := file.read_text().replace("yam", "ham"))
    assert "other speech" in lightning("transcribe", "videos", "--out", "out", code=2).err
    assert file.read_text() == corrected


def test_a_missing_video_stops_it_before_any_listening(lightning, recogniser):
    recipes = [{"id": "a", "video": video("a.mp4", YAM)}, {"id": "b", "video": "lost.mp4"}]
    Path("recipes.jsonl").write_text("\n".join(map(json.dumps, recipes)))
    assert "lost.mp4: no such video" in lightning("transcribe", ".", "--out", "out", code=2).err
    assert not recogniser.loads
    assert list(lightning("transcribe", ".", "--out", "out", "--skip_missing", "--json").json["skipped"]) == ["b"]
    Path("recipes.jsonl").write_text('{"id": "a"}')
    assert "has no videos" in lightning("transcribe", ".", "--out", "other", code=2).err


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not on the path")
def test_whisper_hears_a_synthetic_voice():
    sound = np.zeros(50 * RATE, np.float32)
    for start, text in {2: "Put the water in a big pot.", 44: "Now add some salt."}.items():
        subprocess.run(["espeak-ng", "-v", "en-us", "-s", "140", "-w", "said.wav", text], check=True)
        with av.open("said.wav") as file:
            resampler = av.AudioResampler("flt", "mono", RATE)
            samples = np.concatenate([f.to_ndarray()[0] for frame in file.decode() for f in resampler.resample(frame)])
        sound[start * RATE :][: len(samples)] = samples
    recipe = heard(video("a.mkv", sound, codec="pcm_s16le"), model="tiny")
    assert recipe.language == "en"
    assert [line.start for line in recipe.speech] == pytest.approx([2, 44], abs=0.3)
    assert "big pot" in texts(recipe)[0]
    assert "salt" in texts(recipe)[1]
