"""NED about a point of the Earth, and the air and the sun there. Flat, as a scene is small."""

import math
from datetime import datetime

import numpy as np

from envs.airsim.structs import GeoPoint

METRES_PER_DEGREE = math.radians(6_378_137.0)
SEA_LEVEL_PA = 101_325.0


def _scale(origin: GeoPoint) -> np.ndarray:
    return np.array(
        [METRES_PER_DEGREE, METRES_PER_DEGREE * math.cos(math.radians(origin.latitude)), -1]
    )


def to_geo(origin: GeoPoint, position: np.ndarray) -> GeoPoint:
    start = origin.latitude, origin.longitude, origin.altitude
    return GeoPoint(*(position / _scale(origin) + start).tolist())


def to_ned(origin: GeoPoint, point: GeoPoint) -> np.ndarray:
    apart = point.latitude - origin.latitude, point.longitude - origin.longitude
    return _scale(origin) * [*apart, point.altitude - origin.altitude]


def standard_air(altitude_m: float) -> tuple[float, float, float]:
    """Pressure in Pa, temperature in K and density in kg/m³, by the standard atmosphere."""
    kelvin = 288.15 - 0.0065 * min(altitude_m, 11_000)
    pressure = SEA_LEVEL_PA * (kelvin / 288.15) ** 5.25588
    pressure *= math.exp(-max(altitude_m - 11_000, 0) / 6341.6)
    return pressure, kelvin, pressure / (287.053 * kelvin)


def magnetic_field(point: GeoPoint) -> np.ndarray:
    """NED, in gauss, of a dipole along the Earth's axis."""
    latitude = math.radians(point.latitude)
    return 0.31 * np.array([math.cos(latitude), 0, 2 * math.sin(latitude)])


def to_sun(point: GeoPoint, solar_time: datetime) -> np.ndarray:
    """A unit vector in NED."""
    declination = -math.radians(23.44) * math.cos(
        2 * math.pi * (solar_time.timetuple().tm_yday + 10) / 365
    )
    hour = math.radians(15) * (solar_time.hour + solar_time.minute / 60 - 12)
    polar = math.sin(declination)
    equatorial = math.cos(declination)
    sin = math.sin(math.radians(point.latitude))
    cos = math.cos(math.radians(point.latitude))
    meridian = equatorial * math.cos(hour)
    return np.array(
        [polar * cos - meridian * sin, -equatorial * math.sin(hour), -polar * sin - meridian * cos]
    )
