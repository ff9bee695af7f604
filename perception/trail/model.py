"""A trail model from a network: one that Skyloop trained, or anyone's."""

import numpy as np
from scipy.special import softmax

from perception.network import Network
from perception.onnx_model import SHIPPED
from perception.trail.estimates import TURNS, Estimate, from_line, interpret
from perception.trail.features import FEATURES

SHIPPED_MODELS = {name: SHIPPED / f"forest_{name}.onnx" for name in ("2cdnn", "best")}


class TrailModel:
    def __init__(self, network: Network) -> None:
        self.network, self.about = network, network.about
        turns = network.notes.indices_among(TURNS)
        if turns is not None and sorted(turns) != [0, 1, 2]:
            raise ValueError(f"the model's classes must be {', '.join(TURNS)}, in any order")
        self.order = np.arange(3) if turns is None else turns.argsort()

    def __call__(self, image: np.ndarray) -> Estimate:
        outputs = list(map(np.ravel, self.network(image, FEATURES)))
        if self.about.get("output") == "line":
            return from_line(outputs[0])
        if self.about and len(outputs) > 1:
            return Estimate(
                outputs[0], columns=dict(zip(self.network.inputs, outputs[1:], strict=True))
            )
        values = np.concatenate(outputs).astype(float)
        if len(values) in (3, 6):
            values = values.reshape(-1, 3)[:, self.order]
            values = softmax(values, axis=1) if self.network.notes.logits else values
        return interpret(values)
