"""Runs what the docs show. `bash` and `python` blocks run in order, on tiny models; `sh` blocks are only parsed."""

import re
import shlex
from pathlib import Path

import pytest
from tiny import TINY, tiny_options

from lightning_gsir.cli.main import parse
from lightning_gsir.training.configs import read_config
from lightning_gsir.training.experiment import Experiment
from lightning_gsir.training.lightning_cli import Setup

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def commands(block):
    lines = (shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines())
    return [words[1:] for words in lines if words[:1] == ["lightning"]]


def shrunk(words):
    args = parse(words[0], words[1:])
    if args.command == "fit" and args.config and (name := Path(args.config[0]).stem) in TINY:
        return words + tiny_options(name)[2:]
    return words + (["--trainer.max_epochs=1", *TINY["retriever"]] if args.command == "reproduce" else [])


def check_options(words):
    args = parse(words[0], words[1:])
    if args.command == "fit" and args.config and not args.plugin:
        Setup([read_config(name) for name in args.config], args.others)
    if args.command == "reproduce":
        Experiment.read(args.experiment)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(lightning, quick_demo, page):
    text, names = page.read_text(), {}
    for language, title, block in BLOCK.findall(text):
        if title:
            Path(title).write_text(block)
            assert language != "python" or block == (ROOT / "docs/examples" / title).read_text()
        elif language == "python":
            exec(block, names)
        for words in commands(block) if language in ("bash", "sh") else ():
            lightning(*shrunk(words)) if language == "bash" else check_options(words)

    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
