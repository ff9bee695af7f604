"""`skyloop calibrate`."""

import json
import re
from pathlib import Path

from scenarios.cli import options


def calibrate(
    images: list[Path],
    /,
    *,
    board: str,
    out: Path | None = None,
    free_aspect: bool = False,
    as_json: options.AsJson = False,
) -> None:
    """Calibrate a camera from photos of a chessboard, and write OpenCV's YAML.

    Parameters
    ----------
    images
        Image files, or folders of them.
    board
        Its inner corners, as in 9x6.
    out
        A new file. By default a new camera.yaml.
    free_aspect
        Let fx and fy differ, as they do in a frame that was stretched.
    """
    from perception.images import named_images, read_image
    from perception.localization import calibration
    from scenarios.harness.folders import unused_name
    from scenarios.harness.terminal import say

    counts = re.fullmatch(r"\s*(\d{1,2})\s*[xX×*,]\s*(\d{1,2})\s*", board)
    if not counts or min(map(int, counts.groups())) < 3:
        raise ValueError(f"--board {board!r} is not like 9x6, with 3 to 99 inner corners each way")
    if (out := out or unused_name("camera.yaml")).exists():
        raise ValueError(f"{out} exists. Choose another --out")
    views = ((str(path), read_image(path)) for path in named_images(images))
    found = calibration.calibrate(views, (int(counts[1]), int(counts[2])), not free_aspect)
    if found.unused:
        say(f"No board shows in: {', '.join(found.unused)}")
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(calibration.opencv_yaml(found), "utf-8")
    (fx, _, cx), (_, fy, cy), _ = found.lens.matrix.tolist()
    answer = {
        "fx": fx,
        "fy": fy,
        "cx": cx,
        "cy": cy,
        "distortion": found.lens.distortion.tolist(),
        "rms_px": found.rms_px,
    }
    words = (
        f"fx {fx:.2f}, fy {fy:.2f}, centre ({cx:.2f}, {cy:.2f}), distortion"
        f" {found.lens.distortion.round(4).tolist()}\nRMS {found.rms_px:.3f} px over"
        f" {len(found.used)} views\nCamera: {out}"
    )
    print(
        json.dumps(answer | {"views": len(found.used), "unused": found.unused, "file": str(out)})
        if as_json
        else words
    )
