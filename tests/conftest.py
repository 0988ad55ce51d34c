import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import hypothesis
import pytest
from language_models import write_language_models
from tiny import forget_plugins

from lightning_gsir.cli.main import main
from lightning_gsir.files import cache_folder

ROOT = Path(__file__).parent.parent

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keeps the user's features and data sets out of the tests, but not the downloaded models."""
    with pytest.MonkeyPatch.context() as patch:
        user_cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(user_cache / "huggingface")))
        own = tmp_path_factory.getbasetemp()
        shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own  # so that the demo is rendered once
        patch.setenv("XDG_CACHE_HOME", str(shared / "cache"))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("LIGHTNING_GSIR_MIRROR", str(tmp_path_factory.mktemp("no_mirror")))  # so nothing is fetched
        write_language_models()
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("LIGHTNING_GSIR_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real data sets are not here")
    return folder


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def lightning(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, from an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        capsys.readouterr()
        outcome = Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert outcome.code == code, outcome.err
        return outcome

    yield run
    forget_plugins()


@pytest.fixture(scope="session")
def browser():
    """Opens an HTML file in headless Chromium, offline. The page may raise no error or dialog, and fetch nothing."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on the path")
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=chromium).new_context(offline=True)

        def open_page(path):
            page, troubles = context.new_page(), []
            for event in ("pageerror", "dialog", "requestfailed"):
                page.on(event, lambda trouble: troubles.append(trouble))
            page.goto(Path(path).resolve().as_uri())
            assert not troubles
            return page

        yield open_page


@pytest.fixture(scope="session")
def small_demo(tmp_path_factory):
    """A demo kitchen of 20 recipes, 2 of them for validation and 2 for testing."""
    from lightning_gsir.datasets.demo import write_demo

    folder = tmp_path_factory.mktemp("small_demo")
    write_demo(folder, recipes=20)
    return folder


@pytest.fixture
def quick_demo(small_demo, monkeypatch):
    """The name `demo` stands for the small kitchen."""
    folder = shutil.copytree(small_demo, cache_folder() / f"small-demo-{os.getpid()}", dirs_exist_ok=True)
    monkeypatch.setattr("lightning_gsir.datasets.demo.demo_folder", lambda: folder)
