"""The server's image rate, as the stock `airsim` client sees it."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import SKYLOOP
from benchmarks.timing import Result

STOCK_PYTHON = Path(__file__).parents[1] / ".venv-airsim" / "bin" / "python"  # `make test` makes it
BEST_REPORTED = 30.0  # images a second, by AirSim's users; no Unreal is run here
SCRIPT = """
import sys, time, airsim
client = airsim.MultirotorClient("127.0.0.1", int(sys.argv[1]))
client.enableApiControl(True)
client.takeoffAsync().get()
client.rotateByYawRateAsync(72, 1000)
request = [airsim.ImageRequest("0", int(sys.argv[2]), sys.argv[2] == "1", False)]
count, started = 0, time.perf_counter()
while (taken := time.perf_counter() - started) < 5:
    count += client.simGetImages(request)[0].width == 256
print(count / taken)
"""


@contextmanager
def served(settings: str = "{}") -> Iterator[tuple[int, int]]:
    """Runs `skyloop serve` on a free loopback port. Yields its process id and that port."""
    with TemporaryDirectory() as folder:
        Path(folder, "settings.json").write_text(settings)
        command = [SKYLOOP, "serve", "forest", "--port", "0"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                yield server.pid, int(server.stdout.readline().rpartition(":")[2])
            finally:
                server.terminate()


def measure() -> Iterator[Result]:
    for name, kind in (("colour", "0"), ("float depth", "1")):
        with served() as (_, port):
            rate = float(subprocess.check_output([STOCK_PYTHON, "-c", SCRIPT, str(port), kind]))
        work = f"Stock AirSim client, {name}, 256×144"
        yield Result(
            work, "images/s", rate, "AirSim, as reported", BEST_REPORTED, note="peer not measured"
        )
