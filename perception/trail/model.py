"""A trail model in an ONNX file: one that Skyloop trained, or anyone's."""

from pathlib import Path

import numpy as np

from perception.onnx_model import SHIPPED, OnnxModel
from perception.trail.estimates import Estimate, from_line, interpret
from perception.trail.features import FEATURES

SHIPPED_MODELS = {name: SHIPPED / f"forest_{name}.onnx" for name in ("2cdnn", "best")}


class OnnxTrailModel:
    def __init__(self, path: Path) -> None:
        self.network = OnnxModel(path, FEATURES)
        self.about = self.network.about

    def __call__(self, image: np.ndarray) -> Estimate:
        outputs, about = list(map(np.ravel, self.network(image))), self.network.about
        if about.get("output") == "line":
            return from_line(outputs[0])
        if about and len(outputs) > 1:
            return Estimate(
                outputs[0], columns=dict(zip(self.network.inputs, outputs[1:], strict=True))
            )
        return interpret(np.concatenate(outputs))
