"""Fly each scenario briefly, and compare it with results/gate. `--record` writes those anew."""

import shutil
import sys
import tempfile
from pathlib import Path

from scenarios.cli import main

BASELINES = Path(__file__).parents[1] / "results" / "gate"
RUNS = {
    "forest_trail": "--seeds=0-15 --set=forest.length_m=40 --set=views=60",
    "field_road": "--seeds=0-7 --set=field.length_m=25 --set=views=20",
    # One borderline box can send a drone to look again, which 8 worlds could not tell from a loss.
    "multi_drone_patrol": (
        "--seeds=0-7 --set=district.length_m=40 --set=curves=false --set=views=30"
        " --set=look_again=false"
    ),
    "visual_localization": (
        "--seeds=0-7 --set=seaside.length_m=90 --set=curves=false --set=hovers=2"
    ),
    "air_to_air": "--seeds=0-7 --set=duration_s=12 --set=curves=false",
}
# A tenth of a millimetre moves this by a fifth, since a box then falls on other pixels.
TOLERANCES = {"air_to_air": ["--tolerance=distance_error_m=60%"]}


def gate(name: str, options: str, records: bool) -> int:
    with tempfile.TemporaryDirectory() as folder:
        if status := main(["run", name, "--agent=best", f"--out={folder}", *options.split()]):
            return status
        if not records:
            baseline = str(BASELINES / f"{name}.json")
            return main(["compare", baseline, folder, *TOLERANCES.get(name, ())])
        BASELINES.mkdir(exist_ok=True)
        shutil.copy(Path(folder, "run.json"), BASELINES / f"{name}.json")
        return 0


if __name__ == "__main__":
    sys.exit(max([gate(*each, "--record" in sys.argv) for each in RUNS.items()]))
