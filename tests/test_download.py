"""Fetching by name: mirrors, servers, interruptions and plugins."""

import json
import os
import random
import shutil
import socket
import subprocess
import sys
from pathlib import Path, PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st
from repositories import commit, git, lose, serving

from lightning_gsir import UserError, open_corpus
from lightning_gsir.datasets.public import source as source_module
from lightning_gsir.datasets.public.catalog import DATA_SETS, is_data_set_name, name_hint
from lightning_gsir.datasets.public.data_set import DataSet
from lightning_gsir.datasets.public.download import default_folder
from lightning_gsir.datasets.public.source import Source, fetch

RECIPES = [
    {"id": f"r{i}", "split": split, "ingredients": ["egg"], "steps": [{"text": f"Crack the egg into bowl {i}."}]}
    | {"speech": [{"text": "now the egg", "step": 0}]}
    for i, split in enumerate(["train", "train", "val", "test"])
]
FILES = {
    "data/recipes.jsonl": "".join(json.dumps(recipe) + "\n" for recipe in RECIPES),
    "data/notes/卵 1.txt": b"line\r\n\0\xff",
    "data/notes/noise": random.Random(0).randbytes(20_000),
    "weights": random.Random(1).randbytes(300_000),
}
PLUGIN = '''
import os, sys
from lightning_gsir.datasets.public.catalog import DATA_SETS
from lightning_gsir.datasets.public.data_set import DataSet
from lightning_gsir.datasets.public.source import Source

@DATA_SETS.register("eggs")
class Eggs(DataSet):
    """Four ways with an egg"""
    sources = [Source("lab/eggs", "{commit}", ["data/recipes.jsonl", "data/notes"])]
    tasks, megabytes, authors, licence, citation = ["generation"], 1, "A lab", "CC0", "A lab, 2030."

    def build(self, files, folder):
        super().build(files, folder)
        if os.environ.get("PAUSE"):
            print("paused", file=sys.stderr, flush=True)
            input()
'''


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LIGHTNING_GSIR_MIRROR", str(tmp_path / "mirror"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(DATA_SETS, "_targets", dict(DATA_SETS._targets))
    return tmp_path / "mirror"


@pytest.fixture
def eggs(mirror, tmp_path, lightning):
    """A plugin's data set, pinned to a commit that is no longer the newest. Returns that commit."""
    pinned = commit(mirror / "lab/eggs", FILES)
    commit(mirror / "lab/eggs", {"data/recipes.jsonl": "changed since"})
    (tmp_path / "eggs_plugin.py").write_text(PLUGIN.format(commit=pinned))
    exec(PLUGIN.format(commit=pinned), {"__name__": "eggs_plugin"})
    return pinned


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def assert_whole(folder):
    found = contents(folder)
    assert found.keys() == {"SOURCE.txt", "recipes.jsonl", "notes/卵 1.txt", "notes/noise"}
    assert found["recipes.jsonl"].decode() == FILES["data/recipes.jsonl"]
    assert found["notes/卵 1.txt"] == FILES["data/notes/卵 1.txt"]
    assert not list(folder.parent.glob(f".{folder.name}.*"))


def start(**environment):
    command = [sys.executable, "-m", "lightning_gsir", "download", "eggs", "--json", "--plugin", "eggs_plugin.py"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, text=True, env=os.environ | environment, **pipes)


def wait_for(process, words):
    assert any(words in line for line in process.stderr)


def test_a_data_set_is_fetched_once_and_credited(lightning, eggs, mirror):
    first = lightning("download", "eggs")
    assert_whole(default_folder("eggs"))
    for credit in ("A lab", "CC0", "A lab, 2030.", f"lab/eggs/tree/{eggs}"):
        assert credit in first.out and credit in (default_folder("eggs") / "SOURCE.txt").read_text()

    shutil.rmtree(mirror)
    (default_folder("eggs") / "mine.txt").write_text("kept")
    again = lightning("download", "eggs", "--json").json
    assert (again["fetched"], again["out"], again["licence"]) == (False, str(default_folder("eggs")), "CC0")
    assert (default_folder("eggs") / "mine.txt").read_text() == "kept"


def test_a_name_works_as_a_path(lightning, eggs):
    first = lightning("inspect", "eggs", "--json")
    assert first.json["recipes"] == 4 and "CC0" in first.err
    assert lightning("convert", "eggs/", "--out", "copy").err == ""
    assert lightning("score", "eggs/recipes.jsonl", "--references", "eggs", "--json").json["bleu4"] > 99

    Path("silent.jsonl").write_text(json.dumps(RECIPES[0] | {"speech": []}))
    assert open_corpus("silent.jsonl", speech="eggs").recipes[0].speech[0].text == "now the egg"
    assert "Did you mean 'recipes.jsonl'?" in lightning("inspect", "eggs/recipe.jsonl", code=2).err


def test_a_run_stores_the_name_and_opens_on_another_machine(lightning, eggs, monkeypatch, tmp_path):
    lightning("fit", "--config", "template", "--data.path", "eggs", "--run_dir", "run")
    assert "path: eggs\n" in Path("run/config.yaml").read_text()
    assert not [name for name, content in contents(Path("run")).items() if bytes(tmp_path / "home") in content]

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "elsewhere"))
    lightning("report", "run", "--out", "page.html")
    assert "Crack the egg" in Path("page.html").read_text()


def test_a_folder_wins_over_a_name(lightning, eggs):
    assert is_data_set_name("eggs") and is_data_set_name(Path("eggs/notes"))
    assert not any(map(is_data_set_name, ["./eggs", "eggs/../x", "/eggs", "a/eggs", "", "."]))
    Path("eggs").mkdir()
    Path("eggs/recipes.jsonl").write_text(json.dumps(RECIPES[0]))
    assert lightning("inspect", "eggs", "--json").json["recipes"] == 1
    assert not is_data_set_name("eggs/notes") and not default_folder("eggs").exists()


def test_a_misspelt_name(lightning):
    assert "Did you mean 'youcook2'?" in lightning("download", "YouCook", code=2).err
    assert "'salads50_split1'" in name_hint("salads50") and "'youcook2'" in name_hint("YouCook2/a.json")
    assert name_hint("my_videos") == name_hint("/data/youcook2") == ""


def test_out_takes_only_a_new_or_empty_folder(lightning, eggs, tmp_path, monkeypatch):
    Path("empty").mkdir()
    for out in ("empty", "new/deep", "empty"):
        lightning("download", "eggs", "--out", out)
        assert_whole(Path(out))
    assert not default_folder("eggs").exists()

    Path("mine").mkdir()
    Path("mine/.notes").write_text("kept")
    for name, out in (("eggs", "mine"), ("eggs", "mine/.notes"), ("gtea", "empty")):
        assert "holds something other than" in lightning("download", name, "--out", out, code=2).err
    assert contents(Path("mine")) == {".notes": b"kept"}
    assert "cannot be written" in lightning("download", "eggs", "--out", "mine/.notes/below", code=2).err

    (tmp_path / "here").mkdir()
    monkeypatch.chdir("here")
    assert "a folder of its own" in lightning("download", "eggs", "--out", ".", code=2).err


def test_list_shows_tasks_and_sizes(lightning, eggs):
    listed = lightning("list", "--json").json["data_sets"]
    assert listed["eggs"] == {"summary": "Four ways with an egg", "tasks": ["generation"], "megabytes": 1}
    assert any("salads50_split5" in line and "28" in line for line in lightning("list").out.splitlines())


@pytest.mark.parametrize("form", ["work tree", "suffix", "file URL", "relative"])
def test_forms_of_a_mirror_folder(lightning, eggs, mirror, monkeypatch, tmp_path, form):
    other = tmp_path / "the mirror"
    clone = ["--bare", other / "lab/eggs.git"] if form == "suffix" else [other / "lab/eggs"]
    git(tmp_path, "clone", mirror / "lab/eggs", *clone)
    monkeypatch.setenv(
        "LIGHTNING_GSIR_MIRROR", {"file URL": other.as_uri(), "relative": "the mirror/"}.get(form, str(other))
    )
    lightning("download", "eggs")
    assert_whole(default_folder("eggs"))


@pytest.mark.parametrize("filters", [True, False])
def test_a_server_sends_only_the_needed_files_if_it_can(lightning, eggs, mirror, monkeypatch, filters):
    with serving(mirror, filters) as server:
        monkeypatch.setenv("LIGHTNING_GSIR_MIRROR", server.url + "/")
        lightning("download", "eggs")
    assert_whole(default_folder("eggs"))
    assert (server.sent < len(FILES["weights"])) == filters


def test_a_broken_connection_leaves_nothing(lightning, eggs, mirror, monkeypatch):
    with serving(mirror) as server:
        monkeypatch.setenv("LIGHTNING_GSIR_MIRROR", server.url)
        server.cut_at = 10_000
        assert "Try again." in lightning("inspect", "eggs", code=2).err
        assert not default_folder("eggs").exists()
        server.cut_at = None
        lightning("inspect", "eggs")
    assert_whole(default_folder("eggs"))


def test_a_killed_download_is_not_taken_as_whole(lightning, eggs):
    with start(PAUSE="1") as process:
        wait_for(process, "paused")
        process.kill()
    assert not default_folder("eggs").exists() and list(default_folder("eggs").parent.rglob("recipes.jsonl"))
    assert lightning("download", "eggs", "--json").json["fetched"]
    assert_whole(default_folder("eggs"))


def test_ctrl_c_leaves_no_files(lightning, eggs, monkeypatch):
    def interrupted(self, files, folder):
        raise KeyboardInterrupt

    monkeypatch.setattr(DataSet, "build", interrupted)
    lightning("download", "eggs", code=130)
    assert not any(contents(default_folder("eggs").parent).values())


def test_two_at_once_fetch_once(eggs):
    with start(PAUSE="1") as first:
        wait_for(first, "paused")
        with start() as second:
            wait_for(second, "Waiting for another process")
            results = [json.loads(process.communicate("\n")[0]) for process in (first, second)]
    assert [result["fetched"] for result in results] == [True, False]
    assert_whole(default_folder("eggs"))


@pytest.mark.parametrize("listening", [False, True], ids=["refused", "silent"])
def test_no_network_is_one_message(lightning, eggs, monkeypatch, listening):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
            monkeypatch.setattr(source_module, "ANSWER_SECONDS", 0.3)
        monkeypatch.setenv("LIGHTNING_GSIR_MIRROR", f"http://me:secret@127.0.0.1:{port.getsockname()[1]}")
        _, message = lightning("download", "eggs", code=2).err.splitlines()
    assert "Cannot reach" in message and "LIGHTNING_GSIR_MIRROR" in message and "secret" not in message
    assert ("no answer" in message) == listening and not default_folder("eggs").exists()


def test_what_a_mirror_lacks_is_named(lightning, eggs, mirror, monkeypatch):
    lose(mirror / "lab/eggs", eggs, "weights")  # is not needed
    lightning("download", "eggs", "--out", "first")
    lose(mirror / "lab/eggs", eggs, "data/notes/noise")
    assert "lab/eggs: data/notes/noise is missing" in lightning("download", "eggs", code=2).err
    shutil.rmtree(mirror)
    assert "Clone https://github.com/lab/eggs there" in lightning("download", "eggs", code=2).err
    commit(mirror / "lab/eggs", {"other": ""})
    assert f"lacks commit {eggs}" in lightning("download", "eggs", code=2).err
    monkeypatch.setenv("PATH", "")
    assert "`git` is not on the PATH" in lightning("download", "eggs", code=2).err
    assert not default_folder("eggs").exists()


@pytest.mark.parametrize(
    ("files", "mode", "paths", "message"),
    [
        ({"a/x": ""}, "100644", ["a/x", "a/y", "*.csv"], r"has no a/y, \*.csv at commit"),
        ({"a/x": "1", "b/x": "2"}, "100644", ["*/x"], "b/x cannot be written as x"),
        ({"a/x": "version https://git-lfs.github.com/spec/v1\n"}, "100644", ["a"], "Git LFS"),
        ({"a/x": "y"}, "120000", ["a"], "is a link"),
        ({"x": ""}, "100644", "x", "must be a list"),
    ],
)
def test_a_source_that_cannot_be_had_whole_is_refused(mirror, tmp_path, files, mode, paths, message):
    with pytest.raises(UserError, match=message):
        fetch(Source("lab/odd", commit(mirror / "lab/odd", files, mode), paths), tmp_path / "files")


def test_a_source_is_pinned():
    with pytest.raises(UserError, match="no full commit hash"):
        Source("lab/eggs", "main", ["data"])


@given(st.sets(st.tuples(*[st.sampled_from(["a", "ab", "[a]", "a b"])] * 3), min_size=1), st.integers(1, 3))
def test_a_path_selects_just_the_files_below_it(paths, depth):
    files = [source_module._File("/".join(parts), "100644", "") for parts in paths]
    asked = min(paths)[:depth]
    selected = source_module._select(Source("lab/any", "0" * 40, ["/".join(asked)]), files)
    assert selected.keys() == {PurePosixPath(*parts[depth - 1 :]) for parts in paths if parts[:depth] == asked}
