import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from envs import rotations
from envs.backend import Camera
from envs.sim import fleet
from envs.sim.bodies import VEHICLE
from envs.sim.car import Chassis
from envs.sim.embedded import EmbeddedBackend
from envs.sim.quadrotor import GRAVITY, Airframe
from tests.worlds import panel, plain

HIGH = np.array([0.0, 0.0, -2000.0])


def drone(world=None, at=HIGH, rotors=None, **airframe):
    backend = EmbeddedBackend(world or plain())
    backend.design = Airframe(**airframe)
    backend.reset(0, at, 0.0, seed=1)
    if rotors is not None:
        backend.fleet.mode[0], backend.fleet.setpoint[0] = fleet.ROTORS, rotors
        backend.fleet.actuators[0] = np.multiply(rotors, backend.design.max_thrust_n)
    return backend


def test_hover_takes_the_weight():
    backend = drone(mass_kg=1.3)
    backend.advance(10)
    np.testing.assert_allclose(backend.truth().position[0], HIGH, atol=1e-6)
    np.testing.assert_allclose(backend.fleet.actuators, 1.3 * GRAVITY / 4)


def test_free_fall():
    backend = drone(rotors=0, linear_drag=0.0, quadratic_drag=0.0)
    backend.advance(3)
    assert backend.truth().position[0, 2] - HIGH[2] == pytest.approx(GRAVITY * 9 / 2)
    assert np.abs(backend.sense().accelerometer).max() < 0.25


def test_a_fall_with_quadratic_drag():
    backend, terminal = drone(rotors=0, linear_drag=0.0), (GRAVITY / 0.02) ** 0.5
    backend.advance(4)
    truth, phase = backend.truth(), GRAVITY * 4 / terminal
    assert truth.velocity[0, 2] == pytest.approx(terminal * np.tanh(phase), rel=1e-3)
    fallen = terminal**2 / GRAVITY * np.log(np.cosh(phase))
    assert truth.position[0, 2] - HIGH[2] == pytest.approx(fallen, rel=1e-3)


def test_wind_carries_a_level_drone_off_by_linear_drag():
    backend = drone(plain(wind=(0, 5, 0)), rotors=GRAVITY / 24, quadratic_drag=0.0)
    backend.advance(6)
    np.testing.assert_allclose(
        backend.truth().velocity[0], [0, 5 * (1 - np.exp(-0.15 * 6)), 0], atol=2e-3
    )


def test_motors_lag():
    backend = drone(rotors=0)
    backend.fleet.setpoint[0] = 1
    backend.advance(0.03)
    np.testing.assert_allclose(backend.fleet.actuators, 6 * (1 - np.exp(-1)))


def test_cruising_tilts_by_the_drag():
    backend = drone()
    backend.command(np.array([[5.0, 0, 0, 0]]))
    backend.advance(30)
    np.testing.assert_allclose(backend.truth().velocity[0], [5, 0, 0], atol=1e-3)
    pitch = Rotation.from_quat(backend.truth().orientation[0]).as_euler("ZYX")[1]
    assert pitch == pytest.approx(-np.arctan((0.15 * 5 + 0.02 * 25) / GRAVITY), rel=1e-3)


def test_commands_are_about_the_heading_and_hold_against_gusts():
    backend = drone(plain(wind=(4, 0, 0), gust_mps=2.0))
    backend.command(np.array([[0, 0, 0, np.pi / 4]]))
    backend.advance(2)
    backend.command(np.array([[2.0, 1, -0.5, 0]]))
    backend.advance(8)
    assert rotations.yaw_of(backend.truth().orientation)[0] == pytest.approx(np.pi / 2, abs=0.05)
    speeds, gusts = [], []
    for _ in range(600):
        backend.advance(0.5)
        speeds.append(backend.truth().velocity[0])
        gusts.append(backend.fleet.gust[0].copy())
    np.testing.assert_allclose(np.mean(speeds, axis=0), [-1, 2, -0.5], atol=0.1)
    np.testing.assert_allclose(np.std(gusts, axis=0), [2, 2, 0.8], rtol=0.2)


def test_collisions_are_swept_at_any_speed():
    wire = np.array([[0, 0, -5, 0, 0, 5, 0.01]])
    world = plain(lambda builder: panel(builder, (20, 0, -10), (0, 1, 0), (0, 0, 1), capsules=wire))
    rng = np.random.default_rng(0)
    for _ in range(60):
        speed, miss, course = 10 ** rng.uniform(1, 3.5), rng.uniform(-0.5, 0.5), rng.uniform(0, 7)
        ahead, aside = rotations.from_angles(0, 0, course).T[:2]
        at = [20, 0, -10] - ahead * rng.uniform(5, 15) + aside * miss
        backend = drone(world, at, rotors=GRAVITY / 24, linear_drag=0.0, quadratic_drag=0.0)
        backend.fleet.velocity[0] = ahead * speed
        backend.advance(25 / speed)
        assert backend.truth().collided[0] == (abs(miss) < 0.26)


def test_the_ground_stops_a_fall():
    backend = drone(at=np.array([0, 0, -3.0]), rotors=0)
    backend.advance(3)
    assert backend.truth().collided[0]
    assert backend.truth().position[0, 2] == pytest.approx(-0.25, abs=0.01)


@pytest.mark.parametrize("together", [True, False])
def test_vehicles_meet_only_when_together(together):
    backend = EmbeddedBackend(plain(), 2, together)
    backend.reset(0, np.array([0, 0, -5.0]), 0.0, 1)
    backend.reset(1, np.array([3, 0, -5.0]), 0.0, 2)
    assert len(backend.capture(0, Camera(), boxes_of=[VEHICLE]).boxes.instance) == together
    backend.command(np.array([[2.0, 0, 0, 0], [0, 0, 0, 0]]))
    backend.advance(3)
    assert backend.truth().collided[0] == together


def test_sensors_scatter_about_the_truth_as_stated():
    backend = EmbeddedBackend(plain(z=np.full((65, 65), 2.0)), 4000)
    for index in range(4000):
        backend.reset(index, np.array([3, 4, -5.0]), 1.0, seed=index)
    readings = backend.sense()
    truth = [(0, 0, 0), (0, 0, -GRAVITY), (0, 0, 1), (3, 4, -5), (0, 0, 0), 7]
    for (name, spread), expected in zip(backend.noise._asdict().items(), truth, strict=True):
        np.testing.assert_allclose(getattr(readings, name).mean(axis=0), expected, atol=spread / 10)
        np.testing.assert_allclose(getattr(readings, name).std(axis=0), spread, rtol=0.05)


def test_a_gimbal_keeps_the_horizon():
    backend = drone()
    backend.command(np.array([[4.0, 3, 0, 0]]))
    backend.advance(0.3)
    assert backend.capture(0, Camera(16, 16)).rotation[2, 2] < 0.95
    assert backend.capture(0, Camera(16, 16, gimbal=True)).rotation[2, 2] == pytest.approx(1)


def test_rotations_agree_with_scipy():
    for roll, pitch, yaw in np.random.default_rng(0).uniform(-1.5, 1.5, (30, 3)) * [2, 1, 2]:
        expected = Rotation.from_euler("ZYX", [yaw, pitch, roll])
        np.testing.assert_allclose(
            rotations.from_angles(roll, pitch, yaw), expected.as_matrix(), atol=1e-12
        )
        assert rotations.yaw_of(expected.as_quat()) == pytest.approx(yaw)


def test_a_car_turns_on_the_bicycle_models_circle():
    backend = EmbeddedBackend(plain(), design=Chassis())
    backend.reset(0, np.zeros(3), 0.0, 0)
    backend.fleet.mode[0], backend.fleet.setpoint[0] = fleet.PEDALS, (0.4, 0.5, 0, 0)
    backend.advance(20)
    truth = backend.truth()
    speed = np.linalg.norm(truth.velocity)
    assert speed == pytest.approx((0.4 - 0.4 / 5) * 10, rel=1e-3)
    assert speed / truth.angular_velocity[0, 2] == pytest.approx(0.76 / np.tan(0.3), rel=1e-3)


def test_a_car_sits_on_a_slope_and_holds_its_speed_up_it():
    north, east = np.indices((65, 65)) * 2.0
    backend = EmbeddedBackend(plain(z=-0.2 * north + 0.1 * east), design=Chassis())
    backend.reset(0, np.zeros(3), 0.7, 0)
    backend.advance(2)
    assert not backend.truth().velocity.any()
    backend.command(np.array([[2.0, 0, 0, 0]]))
    backend.advance(5)
    truth = backend.truth()
    floor = rotations.from_quaternion(truth.orientation[0])[:, 2]
    np.testing.assert_allclose(floor / floor[2], [0.2, -0.1, 1], atol=1e-3)
    assert np.linalg.norm(truth.velocity) == pytest.approx(2, abs=0.01)
    assert truth.position[0, 2] == pytest.approx(backend.resting_z(truth.position[0]))


def test_threads_do_not_change_a_fleets_flight(monkeypatch):
    def fly(count):
        monkeypatch.setattr("envs.sim.threads._count", count)
        backend = EmbeddedBackend(plain(gust_mps=2.0), 200)
        for index in range(200):
            backend.reset(index, HIGH, 0.0, seed=index)
        backend.advance(1)
        return backend.truth().position

    assert len(np.unique(fly(1), axis=0)) == 200
    np.testing.assert_array_equal(fly(1), fly(3))
