"""Open an ONNX file on ONNX Runtime."""

import json
import threading
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnxruntime
import yaml

from perception.network import Network, Notes

METADATA_KEY, FORMAT = "skyloop", 1
SHIPPED = Path(__file__).parent / "weights"
TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}
PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")


def _stated(metadata: dict[str, str]) -> dict[str, Any]:
    """Notes under their own names, or as Ultralytics writes them."""
    keys = {*Notes.__struct_fields__, "names", "imgsz", "task"}
    stated = {
        key: yaml.load(text, yaml.BaseLoader) for key, text in metadata.items() if key in keys
    }
    if (task := stated.pop("task", "detect")) in ("obb", "pose"):
        raise ValueError(f"its task is {task}, and Skyloop scores upright boxes")
    if stated.get("channels") == "3":  # its count, and not their order
        del stated["channels"]
    if names := stated.pop("names", None):
        stated.setdefault("classes", list(names.values() if isinstance(names, dict) else names))
    if isinstance(size := stated.pop("imgsz", None), list):
        stated.setdefault("size", size[::-1])
    return stated


def _run_within(session: Any, timeout_s: float, feeds: dict[str, np.ndarray]) -> list[np.ndarray]:
    options = onnxruntime.RunOptions()
    timer = threading.Timer(timeout_s, setattr, (options, "terminate", True))
    timer.start()
    try:
        return list(session.run(None, feeds, options))
    except Exception:
        if options.terminate:
            raise TimeoutError(f"it gave no answer within the timeout of {timeout_s:g} s") from None
        raise
    finally:
        timer.cancel()


def open_onnx(path: Path, given: Notes | None = None, timeout_s: float = 600.0) -> Network:
    """`given` overrides the file's own notes, unless Skyloop wrote it."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # episodes run side by side, and results stay repeatable
    options.log_severity_level = 4  # failures reach us as exceptions
    providers = [each for each in PROVIDERS if each in onnxruntime.get_available_providers()]
    try:
        session = onnxruntime.InferenceSession(str(path), options, providers)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise ValueError(f"{path} is not an ONNX model that can be run: {error}") from error
    metadata = session.get_modelmeta().custom_metadata_map
    about: dict[str, Any] = json.loads(metadata.get(METADATA_KEY, "{}"))
    if about.get("format", FORMAT) != FORMAT:
        raise ValueError(f"{path} was written by a later Skyloop; upgrade to run it")
    inputs = session.get_inputs()
    shape: Any = inputs[0].shape if inputs else ()
    if (
        len(shape) != 4
        or 3 not in (shape[1], shape[3])
        or inputs[0].type not in TYPES
        or (len(inputs) > 1 and not about)
    ):
        found = ", ".join(f"{each.type} {each.shape}" for each in inputs)
        raise ValueError(f"{path} must take one float image, 1×3×h×w or 1×h×w×3, not {found}")
    height, width = shape[2:] if shape[1] == 3 else shape[1:3]
    fixed = {"size": (width, height)} if isinstance(width, int) and isinstance(height, int) else {}
    told = {
        k: v for k, v in msgspec.structs.asdict(given or Notes()).items() if v not in (None, {})
    }
    try:
        notes = msgspec.convert(
            ({} if about else _stated(metadata) | told) | fixed, Notes, strict=False
        )
    except (ValueError, yaml.YAMLError) as error:
        raise ValueError(f"the metadata of {path} does not fit: {error}") from error
    run = partial(session.run, None) if about else partial(_run_within, session, timeout_s)
    return Network(
        run, notes, [each.name for each in inputs], shape[1] == 3, TYPES[inputs[0].type], about
    )
