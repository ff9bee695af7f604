"""Draw the manual's pictures: `python docs/make_images.py`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageOps

import agents
from envs.backend import Camera
from envs.rotations import from_angles
from envs.sim.camera import photograph
from envs.worlds.forest import Conditions, build_forest
from perception.images import resized, unstretched
from scenarios import SCENARIOS
from scenarios.harness.figures import ROUTE_COLOUR, house_style, system_colour
from scenarios.harness.records import Episode
from scenarios.harness.scenario import find_scenario

ROOT, SEED, ALONG_M = Path(__file__).parents[1], 18, 30.0
GALLERY = (("standard", 2), ("standard", 5), ("hard", 0))


def gallery() -> None:
    """Each world through its scenario's own camera, some seconds into the oracle's episode."""
    panels = []
    for name, seconds in zip(SCENARIOS, (12, 8, 12, 15, 9), strict=True):
        scenario, column = find_scenario(name), []
        for suite, seed in GALLERY:
            settings = scenario.settings(suite=suite)
            oracle = scenario.sightless["oracle"](settings)
            with scenario.open_env(settings, observation="state", render_mode="rgb_array") as env:
                observation, _ = env.reset(seed=seed)
                agents.reset(oracle)
                for _ in range(int(seconds * settings.control_hz)):
                    observation = env.step(oracle(observation))[0]
                image = Image.fromarray(unstretched(env.render(), settings.camera.stretch))
            column.append(ImageOps.expand(ImageOps.fit(image, (320, 180)), 2, "white"))
        panels.append(np.vstack(column))
    Image.fromarray(np.hstack(panels)).save(ROOT / "docs" / "worlds.jpg", quality=88)


def forest_flights() -> None:
    forest = build_forest(SEED, Conditions.drawn(SEED, "standard"))
    route, here = forest.route, forest.route.point(ALONG_M)
    rotation = from_angles(0, -0.17, float(route.bearing(here, ALONG_M + 4)))
    frame = photograph(forest.world, Camera(1280, 720), here - [0, 0, 1.5], rotation)

    figure = Figure((12, 3.5), layout="constrained")
    panels = figure.subplot_mosaic(
        [["view", "above"], ["view", "along"]], height_ratios=[3, 2], width_ratios=[6, 5]
    )
    panels["view"].imshow(resized(frame.image, (800, 450)))
    panels["view"].set_axis_off()
    north, east, _ = route.point(np.linspace(0, route.length_m, 400)).T
    panels["above"].plot(north, east, color=ROUTE_COLOUR, lw=4, alpha=0.5, label="trail")
    for index, system in enumerate(("2cdnn", "best")):
        episode = Episode(ROOT / "results" / "forest_trail" / "episodes" / f"{system}-{SEED}")
        steps = episode.steps()
        style = {"color": system_colour(index), "lw": 1.1, "zorder": 5 - index}
        panels["above"].plot(*episode.positions()[:, :2].T, "--", label=system, **style)
        panels["along"].plot(steps["along_m"], steps["offset_m"], **style)
    panels["above"].set(aspect="equal", adjustable="datalim", xlabel="north (m)", ylabel="east (m)")
    panels["above"].invert_yaxis()
    panels["above"].legend(ncols=3, loc="lower right")
    panels["along"].set(xlabel="along the trail (m)", ylabel="offset (m)")
    figure.savefig(ROOT / "docs" / "forest.jpg", dpi=130, pil_kwargs={"quality": 88})


if __name__ == "__main__":
    with house_style():
        forest_flights()
    gallery()
