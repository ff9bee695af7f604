"""Export a model to ONNX, say in its metadata how it is fed and read, and fly it from Python.

python examples/onnx_model.py
"""

import onnx
import torch
from torch_model import Greyest

import scenarios


class RightToLeft(Greyest):
    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return super().forward(images).flip(1)


exported = torch.onnx.export(RightToLeft().eval(), (torch.rand(1, 3, 72, 120),), dynamo=True)
assert exported is not None
model = exported.model_proto
onnx.helper.set_model_props(model, {"channels": "rgb", "classes": "[right, straight, left]"})
onnx.save(model, "greyest.onnx")

result = scenarios.run("forest_trail", model=["greyest.onnx", "2cdnn"], quick=True, workers=1)
print(result.worlds[["accuracy", "completion", "deviation_rms_m"]])
