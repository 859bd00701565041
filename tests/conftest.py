import os
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from playwright.sync_api import sync_playwright

from idg_lightning import cli
from tests import tiny
from tests.processes import Command

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test sees the user's caches or W&B login."""
    home = tmp_path_factory.mktemp("home")
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WANDB_")]:
            patch.delenv(name)
        for name in ("IDG_CACHE_DIR", "NETRC", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
            patch.setenv(name, str(home / name))
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
        yield


@pytest.fixture(scope="session")
def bert():
    return tiny.make_classifier()


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    return tiny.save_classifier(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="session")
def posts_file(tmp_path_factory):
    return tiny.write_posts(tmp_path_factory.mktemp("data") / "posts.csv")


@pytest.fixture(scope="session")
def small(model_folder, posts_file):
    """Overrides for a study that takes a second."""
    return {
        "data": "file",
        "data.path": posts_file,
        "model.name": model_folder,
        "model.batch_size": 8,
        "model.learning_rate": 0.003,
        "model.warmup_steps": 1,
        "trainer.max_epochs": 3,
        "trainer.accelerator": "cpu",
        "parser": "induced",
        "explainer": "[idg,ig,random]",
        "explain.batch_size": 3,
        "explain.precision": 32,
        "callbacks.report.figures": "false",
        "logger": "none",
    }


@pytest.fixture(scope="session")
def study(small):
    """Starts `python -m idg_lightning` on the small study, changed by `overrides`."""

    def start(folder, *overrides, **options):
        changed = {override.partition("=")[0] for override in overrides}
        kept = [f"{key}={value}" for key, value in small.items() if key not in changed]
        return Command(folder, [*kept, *overrides], **options)

    return start


@pytest.fixture(scope="session")
def real_data():
    def folder(name):
        if not os.environ.get(name):
            pytest.skip(f"{name} is not set")
        return os.environ[name]

    return folder


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """It fails the test if a script does, or if anything is fetched."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or faults.append(request.url)
    )
    yield page
    page.close()
    assert not faults


@pytest.fixture
def explain(model_folder, capsys):
    """Runs `idg-explain`, and gives its exit status, its output and its errors."""

    def run(*arguments, model=model_folder):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            cli.explain([str(model), *map(str, arguments)])
        return stopped.value.code, *capsys.readouterr()

    return run
