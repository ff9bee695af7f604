"""The other scenarios, through our server, with the settings that Skyloop writes for them."""

import json
from pathlib import Path

import pytest
import trimesh

from envs.scene_file import read_scene
from envs.worlds.catalogue import build_world

# The world, its conditions, the run's parameters, and the least that some scores must reach.
CASES = {
    "field_road": (
        "field",
        {"length_m": 20.0},
        ["field.length_m=6", "views=3"],
        {"miou": 0.5, "success_rate": 1},
    ),
    "multi_drone_patrol": (
        "district",
        {"length_m": 40.0},
        ["district.length_m=10", "views=6", "curves=false"],
        {"map50_fused": 0.4, "targets_found": 0.3, "success_rate": 1},
    ),
    "visual_localization": (
        "seaside",
        {"length_m": 60.0},
        ["seaside.length_m=15", "views=3", "hovers=0", "curves=false"],
        {"ap50": 0.6, "success_rate": 1},
    ),
    "air_to_air": (
        "airspace",
        {},
        ["duration_s=3", "views=4", "curves=false"],
        {"map50": 0.4, "in_view_rate": 0.9},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_it_runs_over_airsim(skyloop, serve, name):
    world, conditions, parameters, floors = CASES[name]
    built = build_world(world, 2, "standard", conditions)
    built.write_scene(Path("scene.toml"))
    served = serve("airsim", built.world, **json.loads(skyloop("airsim", "settings", name)[1]))
    options = [
        "--agent=best",
        "--seeds=0",
        f"--backend={served.address}",
        "--scene=scene.toml",
        "--out=out",
    ]
    status, _, errors = skyloop("run", name, *options, *(f"--set={each}" for each in parameters))
    assert status == 0, errors
    metrics = json.loads(Path("out/run.json").read_text())["metrics"]
    assert {key: min(metrics[key]["value"], least) for key, least in floors.items()} == floors


def test_an_export_holds_every_actor_that_its_scene_file_names(skyloop):
    assert (
        skyloop("export", "district", "--set=length_m=10", "--set=breadth_m=20", "--out=w.glb")[0]
        == 0
    )
    actors = {each.name for each in read_scene(Path("w.toml")).file.actors}
    assert actors and actors <= set(trimesh.load("w.glb").graph.nodes)
