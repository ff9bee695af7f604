import numpy as np
import pytest
from msgspec.structs import replace

from envs.backend import Camera
from envs.rotations import from_angles
from envs.sim.camera import photograph
from envs.worlds.forest import Conditions, build_forest
from envs.worlds.forest.flora import FLOOR, TRAIL


@pytest.mark.parametrize(("seed", "suite"), [(3, "standard"), (4, "hard")])
def test_the_route_is_the_trail_that_shows(seed, suite):
    forest = build_forest(seed, replace(Conditions.drawn(seed, suite), forks=0.0))
    route, rng = forest.route, np.random.default_rng(0)
    assert 0.8 <= route.width.min() <= route.width.max() <= 2.5
    for along in rng.uniform(0, 200, 25):
        down = from_angles(0, -np.pi / 2, route.heading(along))
        frame = photograph(
            forest.world, Camera(200, 20, 120), route.point(along) - [0, 0, 1.5], down, truth=True
        )
        offset = np.abs(np.arange(200) - 99.5) / Camera(200, 20, 120).matrix[0, 0] * frame.depth[10]
        past_edge = offset - route.width_at(along) / 2
        assert (past_edge[frame.classes[10] == TRAIL] < 0.35).all()
        assert (past_edge[frame.classes[10] == FLOOR] > -0.35).all()
    along, offset = rng.uniform(0, 200, 300), rng.uniform(-1.5, 1.5, 300)
    found = route.locate(route.beside(along, offset), along + rng.uniform(-2, 2, 300))
    np.testing.assert_allclose(found, [along, offset], atol=0.08)


def test_the_suites_span_what_they_promise():
    standard, hard = (
        [Conditions.drawn(seed, suite) for seed in range(20)] for suite in ("standard", "hard")
    )
    for suite in (standard, hard):
        assert sum(each.density >= 0.5 for each in suite) == 10
    assert {each.cloud == 1 for each in standard} == {True, False}
    assert {each.season for each in hard} == {"summer", "autumn", "snow"}
    assert (
        min(each.visibility_m for each in hard)
        < 50
        < 300
        < min(each.visibility_m for each in standard)
    )
    assert min(each.faintness for each in hard) > max(each.faintness for each in standard)
    assert all(each.forks >= 1 and each.wind_mps >= 2 for each in hard)
    assert max(each.shade for each in hard) > 0.6


def test_changing_the_light_moves_no_tree():
    conditions = replace(Conditions.drawn(5, "standard"), length_m=20.0)
    foggy = replace(conditions, visibility_m=20.0, cloud=1.0, sun_elevation_deg=15.0)
    clear, misty = (build_forest(5, each).world for each in (conditions, foggy))
    np.testing.assert_array_equal(clear.solids.capsules, misty.solids.capsules)
    assert clear.scene.light.haze_per_m < misty.scene.light.haze_per_m


@pytest.mark.parametrize(
    "extremes",
    [
        {
            "density": 0.0,
            "slope": 0.0,
            "bend_radius_m": 1000.0,
            "length_m": 5.0,
            "sun_elevation_deg": 90.0,
        },
        {"density": 1.0, "slope": 0.4, "bend_radius_m": 3.0, "forks": 10.0, "length_m": 40.0},
        {"shade": 1.0, "visibility_m": 5.0, "rain": 1.0, "faintness": 1.0, "length_m": 5.0},
    ],
)
def test_the_limits_of_each_condition_build(extremes):
    forest = build_forest(0, replace(Conditions.drawn(0, "hard"), **extremes))
    frame = photograph(forest.world, Camera(), np.array([0, 0, -1.5]), np.eye(3), truth=True)
    assert frame.image.std() > 2
    assert (frame.classes == TRAIL).any()
