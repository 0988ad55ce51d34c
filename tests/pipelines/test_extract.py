import json
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import timm
import torch
from PIL import Image
from videos import write_numbered

from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.errors import UserError
from lightning_gsir.pipelines import feature_files

CUE = "1\n00:00:01,000 --> 00:00:02,000\n{}\n"
COUNTING_ENCODER = """
import os
from lightning_gsir.features.pixels import PixelEncoder
from lightning_gsir.registry import ENCODERS

@ENCODERS.register("counting")
class Counting(PixelEncoder):
    def preprocess(self, image):
        with open("log", "a") as log:
            print(os.getpid(), file=log)
        return super().preprocess(image)
"""


def features(folder):
    return {recipe.id: np.load(recipe.features.path) for recipe in open_corpus(folder).recipes}


@pytest.fixture
def media(tmp_path):
    (folder := tmp_path / "media").mkdir()
    write_numbered(folder / "カレー の作り方.MP4")
    write_numbered(folder / "soup.webm", codec="libvpx-vp9", first=100)
    (folder / "Soup.en.SRT").write_text(CUE.format("Stir."))
    (folder / "cake").mkdir()
    for name in ("cake/10.png", "cake/2.JPG", "pie.png"):
        Image.effect_noise((20, 20), 60).save(folder / name)
    for stray in (".DS_Store", "._soup.webm", "LICENSE"):
        (folder / stray).write_text("x")
    return folder


def test_a_folder_of_videos_and_photos(media):
    recipes = {recipe.id: recipe for recipe in open_corpus(media).recipes}
    assert recipes.keys() == {"カレー の作り方", "soup", "cake", "pie"}
    assert [Path(step.image).name for step in recipes["cake"].steps] == ["2.JPG", "10.png"]
    assert [(step.text, step.end) for step in recipes["soup"].steps] == [("Stir.", 2)]
    assert open_corpus(media / "soup.webm").recipes == [recipes["soup"]]
    (media / "soup.ja.srt").write_text(CUE.format("混ぜる"))
    with pytest.raises(UserError, match="subtitle files differ"):
        open_corpus(media)


def test_extract_writes_a_corpus_and_overwrites_no_other(lightning, media):
    command = ["extract", media, "--encoder", "pixels", "--out", "out"]
    assert lightning(*command, "--json").json["recipes"] == 4
    shapes = {name: rows.shape for name, rows in features("out").items()}
    assert shapes == {"カレー の作り方": (8, 768), "soup": (8, 768), "cake": (2, 768), "pie": (1, 768)}
    lightning(*command)
    assert "holds another corpus" in lightning(*command, "--fps", "1", code=2).err


def test_a_broken_video_stops_it_or_is_listed(lightning, media):
    (media / "broken.mp4").write_bytes(b"nothing")
    command = ["extract", media, "--encoder", "pixels", "--out", "out"]
    assert "broken.mp4: cut short" in lightning(*command, code=2).err and not Path("out").exists()
    assert list(lightning(*command, "--skip_missing", "--json").json["skipped"]) == ["broken"]


def test_no_id_leads_out_of_the_folder(lightning, media):
    ids = ["../../up", "/root", "A", "a", "x" * 900]
    Path("in.jsonl").write_text("\n".join(json.dumps({"id": name, "video": "media/soup.webm"}) for name in ids))
    lightning("extract", "in.jsonl", "--encoder", "pixels", "--out", "deep/out")
    paths = [Path(recipe.features.path) for recipe in open_corpus("deep/out").recipes]
    assert {path.parent for path in paths} == {Path("deep/out/features").resolve()}
    assert len({path.name.lower() for path in paths}) == len(ids)


@pytest.mark.parametrize("launcher", ["devices", pytest.param("torchrun", marks=pytest.mark.slow)])
def test_two_processes_give_the_same_features_each_computed_once(lightning, media, launcher):
    Path("counting.py").write_text(COUNTING_ENCODER)
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local_addr=127.0.0.1", "--nproc_per_node=2"]
    command = ["-m", "lightning_gsir", "extract", media, "--plugin=counting.py", "--encoder=counting", "--out=two"]
    command.append("--cache=empty")
    command = [*torchrun, *command] if launcher == "torchrun" else [*command, "--devices=2"]
    subprocess.run([sys.executable, *command], check=True, timeout=600)
    lightning("extract", media, "--encoder", "pixels", "--out", "one")
    np.testing.assert_equal(features("two"), features("one"))
    processes = Path("log").read_text().split()
    assert (len(processes), len(set(processes))) == (19, 2)


def test_features_equal_timms_own(lightning, media):
    lightning("extract", media / "soup.webm", "--encoder", "resnet18.a1_in1k", "--fps", "1", "--out", "out")
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with av.open(str(media / "soup.webm")) as container, torch.no_grad():
        theirs = model(torch.stack([transform(frame.to_image()) for frame in list(container.decode(video=0))[::10]]))
    np.testing.assert_allclose(features("out")["soup"], theirs, atol=1e-4)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("extracted_before", [False, True])
def test_a_users_feature_file_is_never_overwritten(lightning, media, extracted_before):
    command = ["extract", media, "--encoder", "pixels", "--out", "out"]
    if extracted_before:
        lightning(*command)
    Path("out/features").mkdir(parents=True, exist_ok=True)
    np.save("out/features/pie.npy", np.ones((1, 768), np.float32))
    before = contents("out")
    assert "pie.npy: would be overwritten" in lightning(*command, code=2).err
    assert contents("out") == before


def test_features_of_another_extraction_are_the_users_too(lightning, media):
    lightning("extract", media, "--encoder", "pixels", "--out", "out")
    Path("out/recipes.jsonl").rename("out/train.jsonl")
    before = contents("out")
    assert "overwritten" in lightning("extract", media, "--encoder", "pixels", "--fps", 1, "--out", "out", code=2).err
    assert contents("out") == before


def test_a_stopped_extraction_goes_on_beside_the_users_files(lightning, media, monkeypatch):
    def stopping(path, atomic=feature_files.atomic):
        if list(path.parent.glob("*.npy")):
            raise UserError("stopped")
        return atomic(path)

    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    command = ["extract", media, "--encoder", "pixels", "--out", "out"]
    with monkeypatch.context() as changes:
        changes.setattr(feature_files, "atomic", stopping)
        lightning(*command, code=2)
    assert len(list(Path("out/features").iterdir())) == 1
    lightning(*command)
    assert len(features("out")) == 4 and Path("out/notes.txt").read_text() == "mine"


def test_its_own_features_follow_an_edited_video(lightning, media):
    command = ["extract", media, "--encoder", "pixels", "--out", "out"]
    lightning(*command)
    Path("out/.extracted").unlink()  # as in a folder that version 0.3.0 wrote
    lightning(*command)
    write_numbered(media / "soup.webm", range(0, 2000, 100), codec="libvpx-vp9")
    lightning(*command)
    assert len(features("out")["soup"]) == 4


def test_out_may_not_be_a_file(lightning, media):
    assert "is a file" in lightning("extract", media, "--encoder", "pixels", "--out", media / "pie.png", code=2).err
