"""AirSim's eight types of image, from one rendered frame."""

from functools import lru_cache

import cv2
import numpy as np

from envs.airsim.colours import colour_table
from envs.airsim.server.objects import Objects
from envs.airsim.server.rigs import STEREO_BASELINE_M
from envs.airsim.structs import ImageType
from envs.backend import Camera, Frame
from envs.sim.camera import pinhole_for

FLOAT16_MAX = 65504.0


@lru_cache(maxsize=4)
def _rays(camera: Camera) -> np.ndarray:
    """(h, w, 3): forward, right and down for each pixel, at a planar depth of 1."""
    pinhole = pinhole_for(camera)
    pixels = (
        np.indices((camera.width, camera.height)).T if pinhole.source is None else pinhole.source
    )
    slopes = (pixels - pinhole.matrix[:2, 2]) / pinhole.matrix[0, 0]
    return np.dstack([np.ones(slopes.shape[:2]), slopes]).astype(np.float32)


def _tangents(points: np.ndarray) -> np.ndarray:
    """Down the rows, towards whichever neighbour is nearer, so as not to cross an outline."""
    steps = np.diff(points, axis=0) if len(points) > 1 else np.zeros_like(points)
    above, below = np.vstack([steps[:1], steps]), np.vstack([steps, steps[-1:]])
    return np.where(np.abs(above[..., :1]) < np.abs(below[..., :1]), above, below)[: len(points)]


def _normals(camera: Camera, frame: Frame, depth: np.ndarray) -> np.ndarray:
    """In Unreal's axes (north, east and up), from the slope of the depth. The sky is black."""
    points = _rays(camera) * depth[..., None]
    down, across = _tangents(points), _tangents(points.swapaxes(0, 1)).swapaxes(0, 1)
    normals = np.cross(down, across) @ frame.rotation.T * [1, 1, -1]
    normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-20
    return (normals + 1) / 2 * (depth < FLOAT16_MAX)[..., None]


def picture(kind: ImageType, camera: Camera, frame: Frame, objects: Objects) -> np.ndarray:
    """RGB uint8; or floats, in one channel or three, of which 0 to 1 can be shown."""
    if kind == ImageType.SCENE:
        return frame.image
    assert frame.depth is not None and frame.instances is not None and frame.classes is not None
    if kind in (ImageType.SEGMENTATION, ImageType.INFRARED):
        numbers = objects.in_mask(frame.instances, frame.classes)
        ids = objects.ids[numbers]
        is_seen = numbers[..., None] > 0
        if kind == ImageType.INFRARED:
            return (ids[..., None].astype(np.uint8) * is_seen).repeat(3, axis=2)
        return colour_table(objects.dialect)[ids] * is_seen
    depth = np.minimum(frame.depth, FLOAT16_MAX)
    match kind:
        case ImageType.DEPTH_PERSPECTIVE:
            return np.minimum(depth * np.linalg.norm(_rays(camera), axis=2), FLOAT16_MAX)
        case ImageType.DEPTH_VIS:
            return np.minimum(depth / 100, 1)
        case ImageType.DISPARITY:
            return camera.matrix[0, 0] * STEREO_BASELINE_M / camera.width / frame.depth
        case ImageType.SURFACE_NORMALS:
            return _normals(camera, frame, depth)
    return depth


def as_floats(image: np.ndarray) -> np.ndarray:
    """The red channel, through float16 as in AirSim."""
    red = image[..., 0] if image.ndim == 3 else image
    return (red / 255 if image.dtype == np.uint8 else red).astype(np.float16).astype(np.float32)


def as_rgb(image: np.ndarray) -> np.ndarray:
    if image.dtype != np.uint8:
        image = np.rint(image.clip(0, 1) * 255).astype(np.uint8)
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def as_png(image: np.ndarray) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(as_rgb(image), cv2.COLOR_RGB2BGRA))[1].tobytes()
