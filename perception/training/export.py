"""Write a network as one ONNX file that says how it was made."""

import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxscript.optimizer import remove_unused_nodes
from torch import nn

from perception.onnx_model import METADATA_KEY, open_onnx


def export_onnx(
    network: nn.Module,
    inputs: Sequence[str],
    outputs: Sequence[str],
    size: tuple[int, int],
    path: Path,
    about: dict[str, Any],
    side_step: int | None = None,
) -> None:
    """With `side_step`, the graph takes any sides that are multiples of it."""
    shapes = None
    if side_step:
        sides = (side_step * torch.export.Dim(name, min=4, max=256) for name in ("rows", "columns"))
        shapes = [dict(enumerate(sides, 2))]
    examples = tuple(torch.rand(1, 3, size[1], size[0]) for _ in inputs)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network.eval(),
            examples,
            input_names=inputs,
            output_names=outputs,
            dynamo=True,
            dynamic_shapes=shapes,
            verbose=False,
            optimize=False,  # keeps the weights as they are, for `load_exported`
        )
    assert program is not None
    for node in program.model.graph:
        # A convolution with no bias is given zeros that are made on each run. They keep ONNX
        # Runtime from folding batch normalisation, and from its blocked kernels, which costs a
        # third of the time.
        if node.op_type == "Conv" and any(each and each.producer() for each in node.inputs[2:]):
            node.replace_input_with(2, None)
    remove_unused_nodes(program.model)
    model = program.model_proto
    # The exporter notes stack traces, which would carry this machine's paths to other people.
    graph = model.graph
    for item in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        item.ClearField("metadata_props")
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(about)})
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".unfinished-{path.name}")
    draft.write_bytes(model.SerializeToString())
    draft.replace(path)


def load_exported(network: nn.Module, path: Path, other_classes: bool = False) -> None:
    """Give a network the weights of a file that `export_onnx` wrote from one like it.

    With `other_classes`, a layer with another number of outputs keeps its own weights.
    """
    open_onnx(path)  # it names what is wrong with a file that is no model
    graph = onnx.load(path, load_external_data=False).graph
    stored = {each.name: each for each in graph.initializer}
    for name, values in network.state_dict().items():
        if name.endswith("num_batches_tracked"):
            continue
        if (
            other_classes
            and name in stored
            and stored[name].dims[0] != len(values)
            and tuple(stored[name].dims[1:]) == values.shape[1:]
        ):
            continue
        if name not in stored or tuple(stored[name].dims) != values.shape:
            raise ValueError(f"{path} is not this network in this profile: it has no {name} to fit")
        values.copy_(torch.tensor(onnx.numpy_helper.to_array(stored[name])))
