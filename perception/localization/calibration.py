"""Zhang's calibration, from views of a chessboard."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from perception.camera import Lens
from perception.images import resized

LEAST_VIEWS = 3
LEAST_TURN_DEG = 5.0  # between some two of the boards, or the focal length is anyone's guess
SEARCH_PX = 1600  # a larger image is searched at this size, and refined at its own


@dataclass(frozen=True)
class Calibration:
    lens: Lens
    rms_px: float
    used: list[str]
    unused: list[str]


def find_corners(image: np.ndarray, board: tuple[int, int]) -> np.ndarray | None:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    size = np.array(grey.shape[::-1])
    width, height = np.rint(size * min(SEARCH_PX / size.max(), 1)).clip(1).astype(int).tolist()
    if min(width, height) < 16:
        return None
    flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
    is_found, corners = cv2.findChessboardCorners(
        resized(grey, (width, height)), board, flags=flags
    )
    if not is_found:
        return None
    grid = ((corners.reshape(board[1], board[0], 2) + 0.5) * size / [width, height] - 0.5).astype(
        np.float32
    )
    square_px = min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1))
    # The window of OpenCV's own sample, in proportion, and short of the next corner.
    reach = max(round(min(11 * size.max() / 640, square_px / 2)), 2)
    criteria = cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 40, 0.001
    return cv2.cornerSubPix(grey, grid.reshape(-1, 1, 2), (reach, reach), (-1, -1), criteria)


def calibrate(
    views: Iterable[tuple[str, np.ndarray]], board: tuple[int, int], square_pixels: bool = True
) -> Calibration:
    """From named images, by Levenberg and Marquardt's method. `board` counts inner corners."""
    sizes: dict[tuple[int, int], list[str]] = {}
    found, unused = [], []
    for name, image in views:
        sizes.setdefault((image.shape[1], len(image)), []).append(name)
        if (corners := find_corners(image, board)) is None:
            unused.append(name)
        else:
            found.append((name, corners))
    if len(sizes) > 1:
        groups = "; ".join(
            f"{width}×{height}: {', '.join(names)}" for (width, height), names in sizes.items()
        )
        raise ValueError(f"the images must all be of one size, and these are not. {groups}")
    used = [name for name, _ in found]
    if len(found) < LEAST_VIEWS:
        raise ValueError(
            f"calibration needs {LEAST_VIEWS} views of the board, and has {len(found)}:"
            f" {', '.join(used) or 'none'}."
            + f" No board of {board[0]}×{board[1]} inner corners shows in: {', '.join(unused)}"
            * bool(unused)
        )
    (size,) = sizes
    flat = np.insert(np.indices(board).T.reshape(-1, 2), 2, 0, axis=1).astype(np.float32)
    flags = cv2.CALIB_FIX_ASPECT_RATIO * square_pixels
    rms_px, matrix, distortion, turns, _ = cv2.calibrateCamera(
        [flat] * len(found),
        [corners for _, corners in found],
        size,
        np.eye(3),
        np.zeros(5),
        flags=flags,
    )
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
    if np.abs(normals @ normals.T).min() > np.cos(np.radians(LEAST_TURN_DEG)):
        raise ValueError(
            f"the board faces the same way in all of {', '.join(used)}; tilt it between views"
        )
    return Calibration(Lens(matrix, distortion.ravel(), size), float(rms_px), used, unused)


def opencv_yaml(found: Calibration) -> str:
    """As OpenCV's own calibration sample writes it."""
    storage = cv2.FileStorage(".yaml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    storage.write("image_width", found.lens.size[0])
    storage.write("image_height", found.lens.size[1])
    storage.write("camera_matrix", found.lens.matrix)
    storage.write("distortion_coefficients", found.lens.distortion[:, None])
    storage.write("avg_reprojection_error", found.rms_px)
    return storage.releaseAndGetString()
