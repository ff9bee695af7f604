"""Write a network as one ONNX file that says how it was made."""

import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import nn

from perception.onnx_model import METADATA_KEY


def export_onnx(
    network: nn.Module,
    inputs: Sequence[str],
    outputs: Sequence[str],
    size: tuple[int, int],
    path: Path,
    about: dict[str, Any],
) -> None:
    examples = tuple(torch.rand(1, 3, size[1], size[0]) for _ in inputs)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network.eval(),
            examples,
            input_names=inputs,
            output_names=outputs,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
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
