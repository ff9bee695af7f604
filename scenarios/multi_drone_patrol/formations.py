"""Teams other than the run's own, for the curves. Each is flown a short way over every world."""

from dataclasses import dataclass

from scenarios.multi_drone_patrol.settings import Settings
from scenarios.multi_drone_patrol.views import Station, team_stations

STEPS, SCORED = 7, (3, 6)
LINK_LOSSES = (0.25, 0.5, 0.75)


@dataclass(frozen=True)
class Formation:
    stations: list[Station]
    link_loss: float = 0.0
    is_own: bool = False  # so the run's link delay and dropout apply too


def _three(spacing_m: float, tilt_deg: float) -> list[Station]:
    return [(-spacing_m, -tilt_deg), (0, 0), (spacing_m, tilt_deg)]


def own_teams(settings: Settings) -> dict[str, Formation]:
    """By sheet."""
    lossy = {f"loss={loss}": Formation(team_stations(settings), loss) for loss in LINK_LOSSES}
    return {"team": Formation(team_stations(settings), settings.link_loss, True)} | (
        lossy if settings.curves else {}
    )


def other_teams(settings: Settings) -> dict[str, Formation]:
    """Their spacings scale with the height. The wide-angle ones all aim at one spot."""
    unit = settings.height_m / 30
    usual, close = _three(15 * unit, 10), _three(7.5 * unit, 5)
    teams = {
        "usual": usual,
        "one": usual[1:2],
        "two": usual[1:],
        "five": sorted({*usual, *close}),
        "close": close,
        "far": _three(23 * unit, 0),
        "apart": _three(30 * unit, 0),
        "wide": _three(30 * unit, 45),
    }
    return {name: Formation(stations) for name, stations in teams.items()}


# What each curve plots. An overlap is the share of the middle view that one neighbour sees too.
DRONES = {"one": 1, "two": 2, "usual": 3, "five": 5}
OVERLAPS = ("apart", "far", "usual", "close")
ANGLES = {"close": 5, "usual": 10, "wide": 45}
