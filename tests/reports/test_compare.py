"""`lightning compare`, mostly on copies of released runs whose settings and scores are edited."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from toy import tiny_fit, toy_records, write_toy

from lightning_gsir.reports.compare import compare

RELEASED = Path(__file__).parent.parent / "released/0.3.0"
AWKWARD = ["$x_1$ 50% <script>&#", "提案手法"]


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of the time."""
    monkeypatch.setattr("lightning_gsir.reports.compare.write_figures", lambda *_: {})


def edit(file, change):
    values = json.loads(Path(file).read_text())
    change(values)
    Path(file).write_text(json.dumps(values))


def copy(folder, of="gsir", seed=0, hits=None, model=None, data=None):
    """`hits` gives a retriever's first ranks by recipe, out of 10 queries in each."""
    shutil.copytree(RELEASED / of, folder, ignore=shutil.ignore_patterns("*.ckpt"))

    config = yaml.safe_load(Path(folder, "config.yaml").read_text()) | {"seed_everything": seed}
    config["model"]["init_args"] |= model or {}
    config["data"]["init_args"] |= data or {}
    Path(folder, "config.yaml").write_text(yaml.safe_dump(config))
    if hits:
        r1 = 10 * sum(hits.values()) / len(hits)
        edit(f"{folder}/by_recipe.json", lambda file: file.update(recipes={n: [100 * h, 10] for n, h in hits.items()}))
        edit(f"{folder}/metrics.json", lambda metrics: metrics.update({"test/r1": r1, "test/medr": 100 / r1}))
    return folder


def trained(table):
    return [row for row in table["rows"] if not row["control"]]


def test_seeds_make_one_row_named_by_what_differs(lightning, no_figures):
    for seed, more in enumerate([0, 2]):
        copy(f"runs/a{seed}", seed=seed, hits={"x": 2 + more, "y": 4 + more}, data={"num_workers": seed})
        copy(f"runs/b{seed}", seed=seed, hits={"x": 4 + more, "y": 8 + more}, model={"flow": False})
    table = lightning("compare", "runs", "runs/a0", "--out=out", "--json").json
    plain, other = trained(table)
    assert [(row["name"], row["runs"]) for row in (plain, other)] == [("flow=true", 2), ("flow=false", 2)]
    assert (plain["mean"]["r1"], plain["deviation"]["r1"]) == (40, pytest.approx(200**0.5))
    assert (plain["difference"], other["difference"]) == (None, [30, 20, 40])  # it leads by 20 on x and by 40 on y
    line = (
        "| flow=false | **70.0** ± 14.1 | **100.0** ± 0.0 | **100.0** ± 0.0 | **1.5** ± 0.3 | +30.0 (+20.0 to +40.0) |"
    )
    assert line in Path("out/table.md").read_text()
    assert float(next(csv.DictReader(Path("out/table.csv").read_text().splitlines()))["gallery"]) == 14
    turned = lightning("compare", "runs", "--against=runs/b1", "--out=out", "--json").json
    assert [row["difference"] for row in trained(turned)] == [[-30, -40, -20], None]


def test_folds_are_pooled_and_a_missing_fold_is_not_paired(lightning, no_figures):
    for width, folds in {1: 2, 2: 2, 3: 1}.items():
        for fold in range(folds):
            hits = {f"x{fold}": width, f"y{fold}": width + fold}
            copy(f"runs/{width}-{fold}", hits=hits, model={"width": width}, data={"fold": fold})
    table = lightning("compare", "runs", "--out=out", "--json").json
    assert [row["runs"] for row in trained(table)] == [2, 2, 1]
    assert [row["difference"] for row in trained(table)] == [None, pytest.approx([10, 10, 10]), None]
    assert "since tested on other recipes: “width=3”" in table["remarks"]
    assert ["r1" in row["best"] for row in trained(table)] == [False, True, False]  # the last has easier recipes


def test_a_repeated_seed_is_no_second_sample(lightning, no_figures):
    table = lightning("compare", copy("before"), copy("after"), "--out=out", "--json").json
    assert [row["name"] for row in trained(table)] == ["change_retriever (before)", "change_retriever (after)"]


def test_many_differences_make_a_short_name(lightning, no_figures):
    runs = copy("a"), copy("b", model={"width": 9, "dropout": 0.5, "flow": False, "apart": 0.1})
    assert [row.name for row in compare(runs, "out").rows[:2]] == ["apart=0.5, …", "apart=0.1, …"]
    assert "model.width" in Path("out/index.html").read_text()


def test_what_cannot_be_compared_is_refused_or_said(lightning, no_figures):
    def refusal(*arguments):
        return lightning("compare", *arguments, "--out=refused", code=2).err

    copy("runs/whole"), Path(copy("runs/stopped", seed=1), "metrics.json").unlink()
    assert "runs/stopped has no scores yet" in refusal("runs/whole", "runs/stopped")
    assert "is a run of retrieval and" in refusal("runs/whole", RELEASED / "mart")
    assert "not a run" in refusal("nowhere")
    assert "Did you mean 'medr'" in refusal("runs/whole", "--scores", "med_r")
    assert "Give 1 different names" in refusal("runs/whole", "--names", "a", "b")
    assert "is neither" in refusal("runs/whole", "--against=other")
    assert not Path("refused").exists()
    assert "Left out, since not finished: runs/stopped" in lightning("compare", "runs", "--out=out").out
    edit(f"{copy('ascii', 'mart', data={'protocol': 'mart'})}/metrics.json", lambda m: m.update(protocol="mart"))
    table = lightning("compare", RELEASED / "procedure", "ascii", "--out=out", "--json").json
    assert "under another protocol: “mart”" in table["remarks"]
    assert not any(row["difference"] or row["best"] for row in trained(table)[1:])


def test_data_is_known_by_its_content(lightning, no_figures, tmp_path):
    shutil.copytree(write_toy(tmp_path / "data"), "moved")
    relabelled = toy_records()
    relabelled[0]["changes"][0]["after"] = 1
    lightning(*tiny_fit("data", "runs/0", epochs=1))
    lightning(*tiny_fit("moved", "runs/1", "--seed_everything=1", epochs=1))
    lightning(*tiny_fit(write_toy(tmp_path / "data", relabelled), "runs/2", "--seed_everything=2", epochs=1))
    table = lightning("compare", "runs", "--out=out", "--json").json
    assert [(row["runs"], row["difference"]) for row in trained(table)] == [(2, None), (1, None)]
    assert "since tested on other annotations" in table["remarks"]


def test_validation_scores_show_nothing_of_the_test(lightning, no_figures):
    runs = copy("a", hits={"x": 1, "y": 2}), copy("b", hits={"x": 3, "y": 5}, model={"width": 9})
    table = lightning("compare", *runs, "--split=val", "--out=out", "--json").json
    assert [(round(row["mean"]["r1"]), row["difference"]) for row in trained(table)] == [(86, None)] * 2
    assert "differ most" not in Path("out/index.html").read_text()


def test_the_queries_whose_ranks_differ_most_come_first(lightning, no_figures, browser):
    file = Path(copy("worse", model={"width": 9}), "predictions.jsonl")
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    first, second = [line for line in lines if line["rank"] == 1][-2:]
    first["rank"], second["rank"] = 3, 9
    file.write_text("\n".join(map(json.dumps, lines)))
    assert "--data.path" in lightning("compare", copy("better"), "worse", "--out=out").err
    lightning("compare", "better", "worse", "--data.path", RELEASED / "kitchen", "--out=out")
    assert browser("out/index.html").locator("section td:nth-child(2)").all_inner_texts() == ["1", "9", "1", "3"]


@pytest.mark.parametrize("name", ["mart", "parser", "segmenter", "matcher"])
def test_every_tasks_released_runs_show_their_examples(lightning, no_figures, name):
    other = {"mart": "procedure", "parser": "flow_graph"}.get(name, name)
    copy("other", other, model={"warmup": 0.3})
    if other == name:  # the task has one released run, so its copy is made to score worse
        recipes = json.loads(Path("other/by_recipe.json").read_text())["recipes"]
        edit("other/by_recipe.json", lambda file: file.update(recipes=dict.fromkeys(recipes, (1, 1))))
        edit("other/metrics.json", lambda metrics: metrics.update({"test/segment_f1": 1, "test/accuracy": 1}))
    data = RELEASED / ("photos" if name == "matcher" else "kitchen")
    table = lightning("compare", RELEASED / name, "other", "--data.path", data, "--out=out", "--json").json
    assert bool(table["rows"][1]["difference"]) == (name != "matcher")  # which was tested on one recipe
    section = Path("out/index.html").read_text().split("<section>")[1]
    assert "demo-01" in section and "<table>" in section


def test_names_stay_text_in_every_file_and_torch_is_not_needed(tmp_path, browser):
    script = "import sys; from lightning_gsir.cli.main import main; assert not main() and 'torch' not in sys.modules"
    runs = RELEASED / "mart", RELEASED / "procedure"
    command = [sys.executable, "-W", "error::UserWarning", "-c", script, "compare", *runs, "--names", *AWKWARD]
    subprocess.run([*command, "--out", tmp_path], check=True)  # matplotlib warns of a letter that no font has
    page = browser(tmp_path / "index.html")
    assert page.locator("script").count() == 0
    assert page.locator(".scores td:first-child").all_inner_texts()[:2] == AWKWARD
    for number, name in enumerate(["scores", "curves"]):
        assert set(AWKWARD) <= set(page.locator(".plot").nth(number).locator("text").all_text_contents())
        assert AWKWARD[1] in (tmp_path / f"{name}.svg").read_text()
        assert b"IPAexGothic" in (tmp_path / f"{name}.pdf").read_bytes()
