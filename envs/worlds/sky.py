"""The sun, the sky with its clouds and far hills, haze and weather."""

from functools import cache

import numpy as np
from numpy.random import Generator

from envs.sim.render.atlas import packed
from envs.sim.render.scene import SKY_SPAN, Light
from envs.sim.render.shapes import directions
from envs.sim.world import Weather
from envs.worlds.noise import noise, ramp
from envs.worlds.paint import opaque

SIZE = 512
SKY_RADIANCE = 3.0


@cache
def _sky_directions() -> np.ndarray:
    """(3, SIZE, SIZE): north, east and up at each texel."""
    north, east = (np.indices((SIZE, SIZE), np.float32) / (SIZE - 1) * 2 - 1) * SKY_SPAN
    squared = north**2 + east**2
    return np.stack([2 * north, 2 * east, 1 - squared]) / (1 + squared)


def _over(under: np.ndarray, over: np.ndarray, share: np.ndarray) -> np.ndarray:
    return under + (over.astype(np.float32) - under) * share[..., None]


def daylight(
    rng: Generator,
    sun_elevation: float,
    cloud: float,
    visibility_m: float,
    land: np.ndarray | None,
    shade: float = 0.0,
    haze_level: float = 0.15,
) -> Light:
    """`cloud` is the share of the sky covered, and from 0.9 there is no sun.

    `land` is the colour of far hills to paint on the sky, if any. `shade` takes skylight away, as
    under a closed canopy, and `haze_level` is the brightness of the air: more over open land.
    """
    to_sun = directions(rng.uniform(0, 2 * np.pi), sun_elevation)
    sunshine = float(np.clip((0.9 - cloud) / 0.5, 0, 1) * np.clip(visibility_m / 300, 0, 1))
    warmth = np.exp(-3 * sun_elevation)
    cast = np.exp(rng.normal(0, 0.045) * np.array([1, 0, -1]) + rng.normal(0, 0.02, 3))
    sunlight = np.array([1.0, 0.95 - 0.25 * warmth, 0.84 - 0.55 * warmth]) * 2.4 * sunshine * cast
    blue = np.array([-0.08, 0, 0.13]) * sunshine
    skylight = (1 + blue) * (0.9 - 0.3 * sunshine) * (1 - 0.8 * shade) * cast
    fog = float(np.exp(-visibility_m / 150))
    haze = np.array([0.93, 1.0, 1.04]) * (haze_level + 0.2 * fog) * (1 - 0.7 * shade) * cast

    north, east, up = _sky_directions()
    sky = _over(
        np.array([1.2, 1.5, 1.9], np.float32), np.array([0.25, 0.6, 1.5]), ramp(up, 0, 0.6) ** 0.6
    )
    billows = noise(rng, (SIZE, SIZE), 70, 5, 0.6)
    grey = (1.9 - 0.4 * ramp(billows, 0, 2.5))[..., None] * np.array([0.97, 1.0, 1.05], np.float32)
    sky = _over(sky, grey, ramp(billows + 5 * (cloud - 0.5), -0.5, 0.7))
    sunward = (
        np.float32(to_sun[0]) * north + np.float32(to_sun[1]) * east - np.float32(to_sun[2]) * up
    )
    sky += (sunshine * 1.5 * ramp(sunward, 0.85, 1) ** 4)[..., None]

    sky = _over(sky, haze * (1 + ramp(up, 0.05, 0.8)[..., None]), np.array(min(1.6 * fog, 1), "f4"))
    if land is not None:
        skyline = noise(rng, (2, 1024), (1, 170), 8, 0.62)[0] * 0.016 + 0.06
        skyline = skyline[(np.arctan2(east, north) * (1023 / 2 / np.pi) + 511.5).astype(int)]
        distant = (land / 255) ** 2 * (skylight * 0.7 + sunlight * 0.35)
        distant = haze + (distant - haze) * np.exp(-3 * 130 / visibility_m)
        mottling = 1 + (0.2 - 0.2 * fog) * noise(rng, (SIZE, SIZE), 5, 2)
        woods = distant.astype("f4") * mottling[..., None]
        sky = _over(sky, woods, ramp(up - skyline, 0.004, -0.004))
    image = opaque(np.sqrt(np.maximum(sky, 0) / SKY_RADIANCE) * 255)
    colours = np.array([sunlight, skylight, haze], np.float32)
    return Light(to_sun.astype(np.float32), colours, 3 / visibility_m, packed(image), SKY_RADIANCE)


def at_dusk(light: Light, dusk: float) -> Light:
    dimming = 0.04**dusk
    colours = light.colours * dimming * np.array([1 + 0.25 * dusk, 1, 1], np.float32)
    return light._replace(colours=colours, sky_radiance=light.sky_radiance * dimming**0.7)


def weather_with(rng: Generator, wind_mps: float, rain: float, is_winter: bool = False) -> Weather:
    towards = rng.uniform(0, 2 * np.pi)
    return Weather(
        wind=(wind_mps * np.cos(towards), wind_mps * np.sin(towards), 0.0),
        gust_mps=wind_mps / 2,
        rain=0.0 if is_winter else rain,
        snowfall=rain if is_winter else 0.0,
    )
