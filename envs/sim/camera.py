"""From light to an image: lens, exposure, sensor and weather on the way."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from envs.backend import Boxes, Camera, Frame
from envs.sim.jit import inlined, kernel
from envs.sim.lanes import WIDTH, Lanes, load, ramp, sqrt, store, to_int
from envs.sim.render.scene import Geometry
from envs.sim.render.view import View, pinhole_view
from envs.sim.threads import reused
from envs.sim.vectors import clamp
from envs.sim.world import Weather, World

TYPICAL_RADIANCE, TYPICAL_GAIN = 0.09, 1.35
ADAPTATION = 0.6  # exposure makes up only this power of a change, so that snow stays bright
VIGNETTE = 0.18  # light lost in the corners
SOFTNESS = np.array([0.14, 0.72, 0.14], np.float32)  # no real lens is sharp to the pixel
NOISE_SAMPLES = 1 << 16
MAX_OVERSCAN = 3.0


class Pinhole(NamedTuple):
    """The pinhole picture to render, and where in it each pixel of the image looks."""

    matrix: np.ndarray
    size: tuple[int, int]
    source: np.ndarray | None  # (h, w, 2); None without distortion


def pinhole_for(camera: Camera) -> Pinhole:
    return _pinhole(
        Camera(
            camera.width,
            camera.height,
            camera.fov_deg,
            distortion=camera.distortion,
            stretch=camera.stretch,
        )
    )


@lru_cache(maxsize=8)
def _pinhole(camera: Camera) -> Pinhole:
    matrix = camera.matrix
    size = (camera.width, camera.height)
    if not any(camera.distortion):
        return Pinhole(matrix, size, None)
    pixels = np.indices(size, np.float64).T.reshape(-1, 1, 2)
    distortion = np.array(camera.distortion)
    criteria = (cv2.TERM_CRITERIA_COUNT, 50, 0.0)
    rays = cv2.undistortPoints(pixels, matrix, distortion, criteria=criteria)
    still = np.zeros(3)
    again = cv2.projectPoints(
        cv2.convertPointsToHomogeneous(rays), still, still, matrix, distortion
    )
    source = rays.reshape(camera.height, camera.width, 2) * matrix.diagonal()[:2]
    half = np.ceil(np.abs(source).max(axis=(0, 1)))
    if (
        not np.abs(again[0] - pixels).max() < 0.1
        or (2 * half > MAX_OVERSCAN * np.array(size)).any()
    ):
        raise ValueError(
            f"distortion {camera.distortion} folds the corners of a {camera.fov_deg:g}° image; "
            "use milder coefficients or a narrower view"
        )
    matrix[:2, 2] = half
    return Pinhole(
        matrix, (int(2 * half[0] + 1), int(2 * half[1] + 1)), (source + half).astype("f4")
    )


@cache
def _white_noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(NOISE_SAMPLES + WIDTH, np.float32)


@inlined
def tone(light: Lanes, grain: Lanes) -> Lanes:
    """A toe and a shoulder, then a gamma of 2."""
    curved = light * (light + 0.012) / ((light + 0.05) * (light * 0.6 + 0.56))
    return to_int(clamp(sqrt(curved) * 255.0 + grain + 0.5, 0.0, 255.0))


@kernel
def meter(radiance: np.ndarray, width: int) -> float:
    """Typical brightness. Fourth roots keep a patch of sky from darkening the whole frame."""
    total, count = 0.0, 0
    step = max(min(width // 64, radiance.shape[1]), 1)
    for line in range(step // 2, radiance.shape[1], step):
        for column in range(step // 2, width, step):
            grey = 0.3 * radiance[0, line, column] + 0.7 * radiance[1, line, column]
            total, count = total + np.sqrt(np.sqrt(grey)), count + 1
    return (total / count) ** 4 + 1e-9


@kernel
def expose(
    radiance: np.ndarray, gain: float, noise: np.ndarray, spread: float, seed: int, out: np.ndarray
) -> None:
    """Write packed RGBA pixels."""
    height, stride = out.shape
    falloff = gain * VIGNETTE * 4 / (height**2 + stride**2)
    for line in range(height):
        seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF
        for left in range(0, stride, WIDTH):
            at = line * stride + left
            x = ramp() + (left - stride / 2)
            local = (gain - falloff * (line - height / 2) ** 2) - x * x * falloff
            pixel = to_int(x * 0.0)
            for channel in range(3):
                grain = load(noise, ((seed >> 8) + left + channel * 9973) % NOISE_SAMPLES) * spread
                light = load(radiance, at + channel * out.size) * local
                pixel = pixel | (tone(light, grain) << (8 * channel))
            store(out, at, pixel)


def develop(radiance: np.ndarray, width: int, camera: Camera, seed: int) -> np.ndarray:
    darkness = TYPICAL_RADIANCE / meter(radiance, width)
    gain = TYPICAL_GAIN * darkness**ADAPTATION * 2**camera.exposure_ev
    pixels = reused(np.empty, radiance.shape[1:], np.int32)
    # The lens's softness, which follows, averages some of the noise away.
    spread = camera.noise * 255 / float(SOFTNESS @ SOFTNESS)
    expose(radiance, gain, _white_noise(), spread, seed & 0x7FFFFFFF, pixels)
    rgba = pixels.view(np.uint8).reshape(len(pixels), -1, 4)[:, :width]
    image = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)
    return cv2.sepFilter2D(image, -1, SOFTNESS, SOFTNESS, borderType=cv2.BORDER_REPLICATE)


def smeared(image: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Average the image along a motion of `shift` pixels."""
    half = min(int(np.abs(shift).max() / 2 + 0.5), 32)
    if half == 0:
        return image
    x, y = np.clip(np.rint(np.linspace(-shift / 2, shift / 2, 8 * half)), -half, half).astype(int).T
    weights = np.zeros((2 * half + 1, 2 * half + 1), np.float32)
    np.add.at(weights, (y + half, x + half), 1 / len(x))
    return cv2.filter2D(image, -1, weights, borderType=cv2.BORDER_REPLICATE)


def with_precipitation(image: np.ndarray, weather: Weather, seed: int) -> np.ndarray:
    for amount, fall, colour, opacity in (
        (weather.rain, 0.09, (205, 205, 205), 0.3),
        (weather.snowfall, 0.012, (255, 255, 255), 0.75),
        (weather.falling_leaves / 4, 0.02, (190, 90, 30), 0.9),
    ):
        if amount:
            height, width = image.shape[:2]
            rng = np.random.default_rng([seed, colour[0]])
            starts = rng.uniform(0, (width, height), (int(amount * 450), 2))
            ends = starts + rng.uniform(0.3, 1, (len(starts), 1)) * [0.2, 1] * (fall * height)
            lines = list(np.stack([starts, ends], axis=1).astype(np.int32))
            streaked = cv2.polylines(image.copy(), lines, False, colour, max(width // 320, 1))
            image = cv2.addWeighted(streaked, opacity, image, 1 - opacity, 0)
    return image


def find_boxes(
    silhouettes: Iterable[tuple[int, np.ndarray]], geometry: Geometry, instances: np.ndarray
) -> Boxes:
    rows = []
    for number, alone in silhouettes:
        left, top, width, height = cv2.boundingRect(alone)
        window = np.s_[top : top + height, left : left + width]
        if width:
            share = np.count_nonzero(instances[window] == number) / np.count_nonzero(alone[window])
            rows.append([number, left, top, left + width, top + height, share])
    found = np.reshape(rows, (-1, 6))
    numbers = found[:, 0].astype(int)
    return Boxes(
        numbers,
        geometry.instances.look[numbers - 1, 3].astype(int),
        found[:, 1:5].astype(int),
        found[:, 5],
    )


def pixel_boxes(mask: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """(n, 4) edges round the pixels of each of some rising instance numbers."""
    y, x = np.nonzero(np.isin(mask, numbers))
    which = np.searchsorted(numbers, mask[y, x])
    pixels = np.column_stack([x, y])
    low = np.full((len(numbers), 2), max(mask.shape))
    high = np.zeros((len(numbers), 2), int)
    np.minimum.at(low, which, pixels)
    np.maximum.at(high, which, pixels + 1)
    return np.hstack([low, high])


def view_from(world: World, camera: Camera, position: np.ndarray, rotation: np.ndarray) -> View:
    pinhole = pinhole_for(camera)
    altitude = max(world.solids.terrain.below(position[None])[0] - position[2], 0)
    return pinhole_view(
        pinhole.matrix, pinhole.size, position, rotation, world.scene.view_m + 4 * altitude
    )


def photograph(
    world: World,
    camera: Camera,
    position: np.ndarray,
    rotation: np.ndarray,
    *,
    seed: int = 0,
    turn_rate: np.ndarray | None = None,
    geometry: Geometry | None = None,
    truth: bool = False,
    boxes_of: Sequence[int] = (),
) -> Frame:
    """One frame. `rotation` and `turn_rate` are about the camera's forward, right and down."""
    pinhole = pinhole_for(camera)
    view = view_from(world, camera, position, rotation)
    geometry = geometry or world.scene.geometry
    picture = world.renderer.render(view, geometry)

    def through_lens(plane: np.ndarray, interpolation: int = cv2.INTER_NEAREST) -> np.ndarray:
        plane = np.ascontiguousarray(plane[:, : view.width])
        return (
            plane
            if pinhole.source is None
            else cv2.remap(plane, pinhole.source, None, interpolation)
        )

    image = through_lens(develop(picture.radiance, view.width, camera, seed), cv2.INTER_LINEAR)
    if turn_rate is not None:
        sweep_px = pinhole.matrix.diagonal()[:2] * camera.shutter_s
        image = smeared(image, np.array([-turn_rate[2], turn_rate[1]]) * sweep_px)
    image = with_precipitation(image, world.weather, seed)
    if not truth and not boxes_of:
        return Frame(image, position, rotation)
    instances = through_lens(picture.instances.view(np.float32)).view(np.int32)
    boxes = None
    if boxes_of:
        alone = world.renderer.silhouettes(view, geometry, boxes_of)
        boxes = find_boxes(
            ((number, through_lens(mask)) for number, mask in alone), geometry, instances
        )
    depth, classes = through_lens(picture.depth), through_lens(picture.classes)
    return Frame(image, position, rotation, depth, classes, instances, boxes)
