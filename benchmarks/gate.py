"""How often the forest gate is wrong: `python -m benchmarks.gate FOLDER [RERUNS]`.

Each rerun is the shipped 2CDNN with a fault of its own seed. All fly in one run, to share worlds.
"""

import sys
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from perception.onnx_model import open_onnx
from perception.trail.model import SHIPPED_MODELS, TrailModel
from scenarios.cli import main
from scenarios.harness.gate import judge, read_result

OPTIONS = ["--seeds=0-31", "--set=forest.length_m=30", "--set=views=30"]
# The spread of noise on each output; how far the model looks aside, in pixels; and the share of
# views that it labels at random.
FAULTS = {"noise": (1e-5, 0, 0.0), "aside": (1e-5, 9, 0.0), "wrong": (1e-5, 0, 0.075)}


class Faulty:
    def __init__(self, fault: str, seed: int) -> None:
        self.model = TrailModel(open_onnx(SHIPPED_MODELS["2cdnn"]))
        self.rng = np.random.default_rng(seed)
        self.noise, self.aside_px, self.wrong = FAULTS[fault]

    def __call__(self, image: np.ndarray) -> np.ndarray:
        shifted = np.pad(image, ((0, 0), (self.aside_px, 0), (0, 0)), "edge")[:, : image.shape[1]]
        turns = self.model(shifted).turns * np.exp(
            self.rng.normal(0, self.noise, 3)
        ) + self.rng.uniform(0, self.noise, 3)
        return np.roll(
            turns / turns.sum(), self.rng.integers(3) * (self.rng.uniform() < self.wrong)
        )


def try_gate(folder: Path, reruns: int) -> None:
    names = {
        f"{fault}_{seed}": f"Faulty({fault!r}, {seed})"
        for fault in FAULTS
        for seed in range(reruns)
    }
    folder.mkdir(parents=True, exist_ok=True)
    lines = [
        f"import sys; sys.path.append({str(Path(__file__).parents[1])!r})",
        "from benchmarks.gate import Faulty",
    ]
    for name, made in names.items():
        (folder / f"{name}.py").write_text("\n".join([*lines, f"model = {made}"]))
    models = (f"--model={folder / name}.py:model" for name in names)
    main(["run", "forest_trail", "--model=2cdnn", *models, f"--out={folder / 'run'}", *OPTIONS])
    baseline = read_result(folder / "run")
    for fault in FAULTS:
        systems = [each for each in baseline.config.systems if each.name.startswith(fault)]
        judged = [
            judge(
                baseline, replace(baseline, config=replace(baseline.config, systems=[each])), {}, {}
            )
            for each in systems
        ]
        losses = {
            found.name: np.mean([each.findings[index].loss for each in judged])
            for index, found in enumerate(judged[0].findings)
        }
        print(
            f"{fault}: deviation"
            f" {losses['deviation_rms_m'] / baseline.metrics['deviation_rms_m'].value:+.0%},"
            f" accuracy {-100 * losses['accuracy']:+.1f} points; exit codes"
            f" {[each.exit_code for each in judged]}"
        )


if __name__ == "__main__":
    try_gate(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 20)
