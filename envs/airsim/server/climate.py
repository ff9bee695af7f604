"""Weather and the time of day, laid over a world."""

import math
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np

from envs.airsim.geography import to_sun
from envs.airsim.structs import GeoPoint
from envs.sim.render.scene import Ground, Light
from envs.sim.world import World

RAIN, ROAD_WETNESS, SNOW, ROAD_SNOW, MAPLE_LEAF, ROAD_LEAF, DUST, FOG, ENABLED = range(9)
THICKEST_PER_M = 0.2  # 15 m of visibility
LOWEST_SUN = math.sin(math.radians(8))  # below this, shadows are too long to bake


def _tinted(texels: np.ndarray, factor: float, towards: np.ndarray, share: float) -> np.ndarray:
    rgba = texels.copy().view(np.uint8).reshape(*texels.shape, 4)
    rgba[..., :3] = (rgba[..., :3] * (factor * (1 - share)) + towards * share).clip(0, 255)
    return rgba.view(np.int32)[..., 0]


def _weathered(ground: Ground, amounts: list[float]) -> Ground:
    """The road is the last layer, and any other of its class."""
    texels, opacity = ground.layers.texels.copy(), ground.opacity.copy()
    for layer in np.flatnonzero(ground.label == ground.label[-1]):
        texels[layer] = _tinted(
            texels[layer], 1 - 0.4 * amounts[ROAD_WETNESS], np.array(225), 0.9 * amounts[ROAD_SNOW]
        )
        opacity[layer] *= 1 - 0.9 * amounts[ROAD_LEAF]
    return ground._replace(layers=ground.layers._replace(texels=texels), opacity=opacity)


def _hazy(light: Light, fog: float, dust: float) -> Light:
    if not fog + dust:
        return light
    colours = light.colours.copy()
    share = min(3 * (fog + dust), 1)
    haze = (
        (fog * np.array([0.5, 0.53, 0.56]) + dust * np.array([0.55, 0.42, 0.27]))
        / (fog + dust)
        * colours[1]
    )
    colours[2] += (haze - colours[2]) * share
    colours[0] *= 1 - 0.9 * share
    sky = _tinted(light.sky, 1.0, np.sqrt(colours[2] / light.sky_radiance) * 255, share)
    return light._replace(
        colours=colours, sky=sky, haze_per_m=light.haze_per_m + THICKEST_PER_M * (fog + dust) ** 2
    )


def _under_sun(light: Light, sun: np.ndarray) -> Light:
    height = -float(sun[2])
    day = float(np.clip((height + 0.1) / 0.3, 0.002, 1))
    colours = light.colours * np.float32(day)
    colours[0] = np.array([2.2, 1.4, 0.8]) + np.array([0, 0.7, 1.1]) * min(2 * height, 1)
    if height < LOWEST_SUN:
        colours[0], sun = 0, light.to_sun
    return light._replace(
        to_sun=sun.astype(np.float32), colours=colours, sky_radiance=light.sky_radiance * day
    )


@dataclass
class Day:
    start: datetime  # local solar time
    started_s: float
    speed: float
    interval_s: float

    def sun(self, place: GeoPoint, now_s: float) -> np.ndarray:
        passed_s = (now_s - self.started_s) // self.interval_s * self.interval_s * self.speed
        return to_sun(
            place, self.start.replace(year=2000) + timedelta(seconds=passed_s % (366 * 86_400))
        )


@dataclass
class Climate:
    base: World
    place: GeoPoint
    amounts: list[float] = field(default_factory=lambda: [0.0] * 9)
    wind: tuple[float, float, float] | None = None
    day: Day | None = None
    _made_for: object = None
    _world: World | None = None

    def world(self, now_s: float) -> World:
        """The same object until something changes."""
        amounts = self.amounts[:ENABLED] if self.amounts[ENABLED] else [0.0] * ENABLED
        sun = self.day.sun(self.place, now_s) if self.day else None
        wanted = amounts, self.wind, None if sun is None else sun.round(2).tolist()
        if self._world is None or wanted != self._made_for:
            self._made_for = wanted
            self._world = self._make(amounts, sun)
        return self._world

    def _make(self, amounts: list[float], sun: np.ndarray | None) -> World:
        scene, weather = self.base.scene, self.base.weather
        if self.wind is not None:
            weather = replace(weather, wind=self.wind, gust_mps=0.0)
        if sun is not None:
            scene = replace(scene, light=_under_sun(scene.light, sun))
        if any(amounts):
            light = _hazy(scene.light, amounts[FOG], amounts[DUST])
            scene = replace(scene, light=light, ground=_weathered(scene.ground, amounts))
            weather = replace(
                weather,
                rain=amounts[RAIN],
                snowfall=amounts[SNOW],
                falling_leaves=amounts[MAPLE_LEAF],
            )
        world = replace(self.base, scene=scene, weather=weather)
        if sun is None:
            world.renderer.shadows = self.base.renderer.shadows
        return world
