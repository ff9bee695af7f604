import os
from pathlib import Path

import pytest

from scenarios.cli import main

os.environ["OMP_NUM_THREADS"] = "1"  # for torch: tests run side by side

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def real_data():
    """Other people's data, which lies beside the checkout or nowhere."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"../shared/data/{name} is absent")
        return SHARED / name

    return find


@pytest.fixture
def skyloop(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "scenarios.harness.folders.user_cache_path", lambda *_, **__: tmp_path / "cache"
    )

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return (status, *capsys.readouterr())

    return run
