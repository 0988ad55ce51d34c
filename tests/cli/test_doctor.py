import math
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants
from tiny import TINY

from lightning_gsir.doctor import trial
from lightning_gsir.doctor.check import model_configs, variants_of
from lightning_gsir.doctor.config_check import check_config
from lightning_gsir.doctor.kitchen import write_kitchen
from lightning_gsir.doctor.rows import REFERENCE, Row, Variant, faults
from lightning_gsir.modules.generator.base import Generator

BF16 = Variant("cpu", "bf16-mixed")


@pytest.fixture(scope="module")
def kitchen(tmp_path_factory):
    write_kitchen(folder := tmp_path_factory.mktemp("doctor") / "kitchen")
    return folder


def test_the_facts_name_no_folder(lightning):
    machine = lightning("doctor", "--json").json["machine"]
    assert torch.__version__.split("+")[0] in machine["packages"] and "32-true" in machine["default device"]
    assert str(Path.home()) not in str(machine)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--minutes 3", "without --check"),
        ("--check --minutes nan", "more than 0"),
        ("--check marts", "Did you mean 'mart'"),
        ("--check ddp", "names no model"),
    ],
)
def test_bad_options(lightning, options, message):
    assert message in lightning("doctor", *options.split(), code=2).err


def test_every_config_is_checked_in_each_precision_of_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    assert set(model_configs()) == TINY.keys()
    plain = [REFERENCE, *(Variant("cuda", precision) for precision in ("32-true", "bf16-mixed", "16-mixed"))]
    assert variants_of("gsir", torch.device("cuda"), fast=True) == plain
    assert variants_of("mart", torch.device("cuda"), fast=True) == [*plain, Variant("cuda", "bf16-mixed", fast=True)]


def test_each_kind_of_wrong_arithmetic_fails_its_own_check(kitchen, monkeypatch):
    monkeypatch.setattr(trial, "_UPDATES", 6)
    right = Generator.loss
    wrongs = [
        ("loss is off", "loss", lambda self, batch: right(self, batch) + 1),
        ("gradient is off", "loss", lambda self, batch: (loss := right(self, batch)) * 2 - loss.detach()),
        ("lowered the loss too little", "learning_rate_of", lambda *_: 0.0),
        ("ZeroDivisionError at modules/base.py", "loss", lambda *_: 1 / 0),
    ]
    rows = check_config("transformer_xl", [REFERENCE, *[BF16] * (1 + len(wrongs))], kitchen)
    reference, sound = next(rows), next(rows)
    assert reference.result == sound.result == "passed" and sound.gradient_error > 0
    for message, method, wrong in wrongs:
        with monkeypatch.context() as patch:
            patch.setattr(Generator, method, wrong)
            row = next(rows)
        assert row.result == "failed" and message in row.reason and row.reason.count(". ") == 0


@pytest.mark.parametrize("figure", ["loss_error", "gradient_error", "learnt", "score"])
def test_nan_fails(figure):
    assert faults(Row("mart", *BF16, reference_score=50, **{figure: math.nan}))


def test_the_score_is_held_closer_in_full_precision():
    scores = {"score": 90, "reference_score": 100}
    assert faults(Row("mart", *REFERENCE, **scores)) and not faults(Row("mart", *BF16, **scores))


def test_a_model_that_is_not_cached_is_named(kitchen, monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    (tmp_path / "own.yaml").write_text(
        "{model: {class_path: joint_parser, init_args: {encoder: nobody/nothing}}, data: {class_path: flow_graph}}"
    )
    [row] = check_config(str(tmp_path / "own.yaml"), [REFERENCE, BF16], kitchen)
    assert (row.result, row.reason) == ("skipped", "nobody/nothing is not cached.")


@pytest.mark.slow
def test_a_crash_is_a_row_and_sets_the_exit_code(lightning):
    Path("crashing.py").write_text(
        "import multiprocessing, os\n"
        "from lightning_gsir.modules.segmenter.change_points import ChangePoints\n"
        "if multiprocessing.parent_process():\n"
        "    ChangePoints.predict = lambda *_: os._exit(7)\n"
    )
    result = lightning("doctor", "--check", "change_points", "template", "--plugin=crashing.py", "--json", code=1).json
    crashed, *others = result["rows"]
    assert not result["passed"] and crashed["result"] == "failed" and "code 7" in crashed["reason"]
    assert others and all(row["result"] == "passed" and row["score"] > 0 for row in others)


def test_what_is_late_fails(lightning, monkeypatch):
    monkeypatch.setattr("lightning_gsir.doctor.check.write_kitchen", lambda folder: None)
    printed = lightning("doctor", "--check", "mart", "--minutes=1e-9", code=1).out
    assert "mart, cpu 32-true: Not finished in time" in printed and "0 passed, 1 failed" in printed
