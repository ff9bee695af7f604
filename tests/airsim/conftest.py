import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.airsim.serving import Served

ROOT = Path(__file__).parents[2]


@pytest.fixture
def serve():
    """Starts servers in this process, each on a free loopback port."""
    started = []

    def start(*arguments, **keywords):
        started.append(Served(*arguments, **keywords))
        return started[-1]

    yield start
    for served in started:
        served.stop()


@pytest.fixture
def serve_command(tmp_path):
    """Starts `skyloop serve` as a user would. Returns its process and address."""
    started = []

    def start(*arguments):
        command = [
            Path(sys.executable).with_name("skyloop"),
            "serve",
            "forest",
            "--port",
            "0",
            *arguments,
        ]
        home = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, cwd=tmp_path, env=os.environ | home
        )
        started.append(process)
        return process, process.stdout.readline().split()[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def stock():
    """Runs a script of `stock_scripts.py` under an unmodified client, in its own environment."""

    def run(package, script, port):
        python = ROOT / f".venv-{package}" / "bin" / "python"
        if not python.exists():
            assert not os.environ.get("CI")
            pytest.skip(f"`make test` installs {package}")
        command = [python, Path(__file__).with_name("stock_scripts.py"), package, script, str(port)]
        subprocess.run(command, check=True, timeout=120)

    return run
