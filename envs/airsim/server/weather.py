"""Methods for weather, wind, outside forces and the time of day."""

from typing import Annotated

from msgspec import Meta

from envs.airsim.server.climate import ENABLED
from envs.airsim.server.registry import method
from envs.airsim.server.simulation import Simulation
from envs.airsim.structs import Name, Real, Vec3
from envs.backend import Share

MAX_WIND_MPS, MAX_FORCE_N = 200.0, 1000.0


@method("simEnableWeather")
def enable_weather(sim: Simulation, is_enabled: bool) -> None:
    sim.climate.amounts[ENABLED] = float(is_enabled)


@method("simSetWeatherParameter")
def set_weather(
    sim: Simulation, parameter: Annotated[int, Meta(ge=0, le=ENABLED)], amount: Share
) -> None:
    sim.climate.amounts[parameter] = amount


@method("simSetWind")
def set_wind(sim: Simulation, wind: Vec3) -> None:
    if abs(wind.array()).max() > MAX_WIND_MPS:
        raise ValueError(f"wind goes up to {MAX_WIND_MPS:g} m/s")
    sim.climate.wind = wind.x_val, wind.y_val, wind.z_val


@method("simSetExtForce", "Multirotor")
def set_external_force(sim: Simulation, force: Vec3) -> None:
    """Both forks add this."""
    if abs(force.array()).max() > MAX_FORCE_N:
        raise ValueError(f"a force goes up to {MAX_FORCE_N:g} N")
    sim.backend.force = force.x_val, force.y_val, force.z_val


@method("simSetTimeOfDay")
def set_time_of_day(
    sim: Simulation,
    is_enabled: bool,
    start: Name,
    is_dst: bool,
    speed: Real,
    interval_s: Real,
    moves_sun: bool,
) -> None:
    if is_enabled:
        sim.start_day(start, is_dst, speed * moves_sun, interval_s)
    else:
        sim.climate.day = None
