"""What made a run."""

import hashlib
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from envs.scene_file import read_scene

ROOT = Path(__file__).parents[2]
LIBRARIES = ("skyloop", "numpy", "numba", "onnxruntime", "gymnasium")


def code_digest() -> str:
    """Changes with Skyloop's source, so that a run is never resumed by different code."""
    digest = hashlib.sha256()
    for room in ("agents", "envs", "perception", "scenarios"):
        for path in sorted((ROOT / room).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def scene_digest(path: Path) -> str:
    scene = read_scene(path)
    route = (
        b"" if scene.route is None else scene.route.points.tobytes() + scene.route.width.tobytes()
    )
    truth = msgspec.structs.replace(scene.file, route=None, timeout_s=1.0)
    return hashlib.sha256(msgspec.json.encode(truth) + route).hexdigest()[:16]


def provenance() -> dict[str, Any]:
    return {
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "versions": {name: version(name) for name in LIBRARIES},
    }
