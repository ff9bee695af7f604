"""One contract, for the embedded simulator and for AirSim in each dialect."""

import numpy as np
import pytest

from envs.airsim.backend import AirSimBackend
from envs.airsim.server import network
from envs.airsim.structs import ImageResponse
from envs.backend import Camera
from envs.rotations import yaw_of
from envs.scene_file import SceneFile
from envs.sim.car import Chassis
from envs.sim.embedded import QUADROTOR, EmbeddedBackend
from tests.airsim.serving import WALL, yard
from tests.worlds import GRASS

SCENE = SceneFile(classes={"wall": ["panel_*"], "grass": ["grass_?"]})
NAMES = [{WALL: "wall", GRASS: "grass"}.get(label, "") for label in range(10)]
FAR_APART = {"First": {"X": -7, "Y": 3}, "Second": {"X": 5, "Y": -9, "Yaw": 40}}
CAMERA = Camera(256, 144, 70, (0.2, 0, 0), pitch_deg=-10)


@pytest.fixture(params=["embedded", "airsim", "colosseum", "cosys"])
def open_backend(request, serve):
    opened = []

    def start(mode="Multirotor"):
        if request.param == "embedded":
            backend = EmbeddedBackend(yard(), 2, True, Chassis() if mode == "Car" else QUADROTOR)
        else:
            served = serve(request.param, stepped=False, SimMode=mode, Vehicles=FAR_APART)
            backend = AirSimBackend(served.address, SCENE, 2, NAMES)
            backend.ground_z = lambda at: np.zeros(len(at))
            assert backend.client.dialect.name == request.param
        backend.reset(0, np.array([10, 0, -3.0]), 0.0, 1)
        backend.reset(1, np.array([0, 10, -5.0]), np.pi / 2, 2)
        opened.append(backend)
        return backend

    yield start
    for backend in opened:
        backend.close()


def run(backend, commands, seconds):
    backend.command(np.array(commands, float))
    for _ in range(round(seconds * 10)):
        backend.advance(0.1)
    return backend.truth()


def test_drones_fly_in_one_frame_and_in_lockstep(open_backend):
    backend = open_backend()
    backend.capture(0, CAMERA)  # takes wall-clock time, and must take no simulated time
    np.testing.assert_allclose(backend.truth().position, [[10, 0, -3], [0, 10, -5]], atol=1e-6)
    truth = run(backend, [[0, 0, -1, 0.5], [2, 1, 0, 0]], 4)
    # Gathering speed costs about 0.3 s of the 4.
    np.testing.assert_allclose(truth.position, [[10, 0, -6.7], [-3.7, 17.4, -5]], atol=0.15)
    np.testing.assert_allclose(truth.velocity, [[0, 0, -1], [-1, 2, 0]], atol=0.05)
    np.testing.assert_allclose(yaw_of(truth.orientation), [2, np.pi / 2], atol=0.05)
    readings = backend.sense()
    np.testing.assert_allclose(readings.gps_position, truth.position, atol=2)
    np.testing.assert_allclose(readings.gps_velocity, truth.velocity, atol=0.2)
    np.testing.assert_allclose(readings.gyroscope[:, 2], [0.5, 0], atol=0.03)
    np.testing.assert_allclose(readings.accelerometer[:, 2], -9.8, atol=0.3)
    np.testing.assert_allclose(readings.attitude[:, 2], [2, np.pi / 2], atol=0.05)
    np.testing.assert_allclose(readings.altimeter, -truth.position[:, 2], atol=0.1)


def test_a_collision_is_kept_until_the_reset(open_backend):
    backend = open_backend()
    assert not run(backend, [[4, 0, 0, 0], [0] * 4], 1).collided.any()
    assert run(backend, [[4, 0, 0, 0], [0] * 4], 2).collided.tolist() == [True, False]
    assert run(backend, [[-2, 0, 0, 0], [0] * 4], 1).collided.tolist() == [True, False]
    backend.reset(0, np.array([10, 0, -3.0]), 0.0, 1)
    assert not run(backend, [[1, 0, 0, 0], [0] * 4], 0.5).collided.any()


def test_the_camera_gives_the_embedded_picture(open_backend):
    reference = EmbeddedBackend(yard())
    reference.reset(0, np.array([10, 0, -3.0]), 0.0, 1)
    expected = reference.capture(0, CAMERA, boxes_of=[WALL])
    frame = open_backend().capture(0, CAMERA, boxes_of=[WALL])
    np.testing.assert_allclose(frame.position, expected.position, atol=1e-5)
    np.testing.assert_allclose(frame.rotation, expected.rotation, atol=1e-5)
    np.testing.assert_allclose(frame.image.mean(axis=1), expected.image.mean(axis=1), atol=2)
    assert np.isinf(frame.depth).any()
    np.testing.assert_allclose(frame.depth, expected.depth, rtol=1e-3)
    np.testing.assert_array_equal(frame.classes, expected.classes)
    assert (frame.boxes.label.tolist(), frame.boxes.xyxy.tolist()) == (
        [WALL],
        expected.boxes.xyxy.tolist(),
    )


def test_cars_hold_a_speed_and_a_turn(open_backend):
    backend = open_backend("Car")
    truth = run(backend, [[2, 0, 0, -0.5], [-1, 0, 0, 0]], 5)
    np.testing.assert_allclose(np.linalg.norm(truth.velocity, axis=1), [2, 1], atol=0.1)
    np.testing.assert_allclose(truth.angular_velocity[:, 2], [-0.5, 0], atol=0.03)
    np.testing.assert_allclose(truth.position[1], [0, 5.4, -0.42], atol=0.4)
    assert np.abs(run(backend, np.zeros((2, 4)), 1).velocity).max() == 0


@pytest.mark.parametrize("dialect", ["airsim", "cosys"])
def test_channels_arrive_as_rgb(serve, dialect):
    served = serve(dialect)
    for call in (("simEnableWeather", True), ("simSetWeatherParameter", 6, 1.0)):  # brown dust
        served.client().call(*call)
    red, green, blue = (
        AirSimBackend(served.address, SCENE).capture(0, Camera()).image.mean(axis=(0, 1))
    )
    assert red > green + 5 > blue + 10


def test_empty_images_and_a_stolen_collision_flag_are_hidden(serve, monkeypatch):
    served, dispatch, calls = serve(), network.dispatch, []

    def unreliable(sim, name, arguments):
        if name == "simGetCollisionInfo":
            dispatch(sim, name, arguments)  # as if another client had read it first
        result = dispatch(sim, name, arguments)
        if name == "simGetImages" and result and calls.append(name) is None and len(calls) % 3:
            assert isinstance(result[0], ImageResponse)
            result[0].width, result[0].height, result[0].image_data_uint8 = 0, 0, b"\0"
        return result

    monkeypatch.setattr(network, "dispatch", unreliable)
    backend = AirSimBackend(served.address, SCENE)
    backend.reset(0, np.array([18, 0, -3.0]), 0.0, 0)
    assert backend.capture(0, Camera(64, 24)).image.shape == (24, 64, 3)
    assert run(backend, [[3, 0, 0, 0]], 1).collided[0]


def test_an_image_from_before_a_teleport_is_taken_again(serve, monkeypatch):
    served, dispatch, drawn = serve(), network.dispatch, {}

    def lagging(sim, name, arguments):
        if name == "simContinueForFrames":
            drawn.clear()
        result = dispatch(sim, name, arguments)
        return drawn.setdefault("last", result) if name == "simGetImages" and result else result

    monkeypatch.setattr(network, "dispatch", lagging)
    backend = AirSimBackend(served.address, SCENE)
    for north in (0, 12):
        backend.reset(0, np.array([north, 0, -3.0]), 0.0, 0)
        assert backend.capture(0, Camera()).position[0] == pytest.approx(north, abs=0.01)


@pytest.mark.parametrize(
    ("scene", "settings", "message"),
    [
        ({"vehicles": ["Ghost"]}, {}, "vehicles are SimpleFlight, and this needs Ghost"),
        ({"camera": "nose"}, {}, "no camera 'nose'"),
        ({}, {"SimMode": "ComputerVision"}, "ComputerVision mode"),
    ],
)
def test_what_is_absent_is_named_and_nothing_stays_paused(serve, scene, settings, message):
    served = serve(**settings)
    with pytest.raises(ValueError, match=message):
        AirSimBackend(served.address, SceneFile(**scene))
    assert not served.sim.clock.is_paused
