"""Run the manual's Python, and each `skyloop` command that it shows, cut down to seconds.

They run in a scratch folder that holds the files that they name. Pages may be given by name.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

import cv2

from envs.landmark_settings import GimbalCamera
from envs.worlds.studio import chessboard_views
from perception.images import encode_image, read_image
from perception.onnx_model import SHIPPED
from scenarios.cli import main

ROOT = Path(__file__).parents[1]
FIRST = ["docs/models.md", "docs/ci.md"]  # they make files that other pages use
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
AIRSIM = "airsim://127.0.0.1:41451"
# By a command's first words, options that take the place of its own.
SHORTER = {
    "run all": "--quick --seeds=0 --agent=blind --workers=1",
    "run": "--quick --seeds=2-3 --workers=1",
    "sweep": "--quick --seeds=0 --set=views=3 --workers=1",
    "dataset": "--worlds=2 --images=6 --workers=1",
    "evaluate forest_trail --seeds": "--seeds=0",
    "train forest_trail": "--steps=2 --data=IDSIA",
    "train": "--steps=2",
    "serve": "--port=0",
}


def skyloop(line: str) -> None:
    if status := main(shlex.split(line)):
        sys.exit(f"skyloop {line} exited with {status}")


def shortened(line: str) -> str:
    options = next((more for start, more in SHORTER.items() if line.startswith(start)), "")
    for name in re.findall(r"--\w+", options):
        line = re.sub(rf" {name}( [^-]\S*)?(?= |$)", "", line)
    return f"{line} {options}"


@contextmanager
def serving(line: str) -> Iterator[str]:
    """Yields the address of a server of our own."""
    command = [sys.executable, "-m", "scenarios.cli", *shlex.split(shortened(line))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield f"airsim://127.0.0.1:{int(server.stdout.readline().rpartition(':')[2])}"
        finally:
            server.terminate()


def lay_out_files() -> dict[str, object]:
    """Returns the variables that the Python takes for granted."""
    shutil.copytree(ROOT / "examples", "examples")
    for name in ("old.onnx", "new.onnx"):
        shutil.copy(SHIPPED / "forest_2cdnn.onnx", name)
    Path(exported := "runs/detect/train/weights").mkdir(parents=True)  # in place of Ultralytics's
    shutil.copy(SHIPPED / "patrol_improved.onnx", f"{exported}/best.onnx")
    for scenario, folder in (("forest_trail", "IDSIA"), ("field_road", "camvid")):
        skyloop(shortened(f"dataset {scenario} --out {folder}"))
    skyloop(shortened("run forest_trail"))
    for name, system in (("estimate.txt", "best"), ("truth.txt", "oracle")):
        shutil.copy(f"results/runs/forest_trail/episodes/{system}-3/trajectory.tum", name)
    whole = cv2.resize(read_image(next(Path("camvid").rglob("*.jpg"))), (640, 512))
    photos = [whole[:, :480], whole[:, 160:]]
    folders = {
        "photos": photos,
        "more_photos": photos,
        "boards": chessboard_views(GimbalCamera(), 8),
    }
    for folder, images in folders.items():
        Path(folder).mkdir()
        for number, image in enumerate(images):
            Path(folder, f"{number}.jpg").write_bytes(encode_image(image))
    shutil.copy("photos/0.jpg", "photo.jpg")
    box = {"image_id": 1, "category_id": 1, "bbox": [300, 200, 40, 20], "score": 0.9}
    Path("boxes.json").write_text(json.dumps([box]))
    return {"image": photos[0], "reference": photos[1]}


def run_page(page: Path, variables: dict[str, object], address: str) -> Iterator[str]:
    for language, code in BLOCK.findall(page.read_text("utf-8").replace(AIRSIM, address)):
        if name := re.match(r"# (\S+\.(py|toml))\n", code):
            Path(name[1]).write_text(code, "utf-8")
        if language == "python":
            yield code.partition("\n")[0]
            exec(code, variables)
        for line in re.findall(r"^skyloop (.*?)(?: +#.*)?$", code, re.MULTILINE):
            if "HOST" in line:  # the tests start a cluster
                continue
            yield f"skyloop {line}"
            if line.startswith("serve"):
                with serving(line):
                    continue
            skyloop(shortened(line))


if __name__ == "__main__":
    others = (path.relative_to(ROOT).as_posix() for path in sorted(ROOT.glob("docs/*.md")))
    pages = sys.argv[1:] or dict.fromkeys([*FIRST, *others, "README.md"])
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["XDG_CACHE_HOME"] = scratch
        variables = lay_out_files()
        with serving("serve forest --clock=stepped --scene-out=scene.toml") as address:
            for page in pages:
                for step in run_page(ROOT / page, variables, address):
                    print(f"\n{page}: {step}", flush=True)
